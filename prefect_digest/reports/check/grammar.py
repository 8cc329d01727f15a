"""The English and Chinese words that hold a sentence together, or that limit what it asserts."""

# They join or introduce the words that carry the news.
JOINERS = """a an the this these those it its itself he him his she her they them their we our us i my you
your there here who whom whose which what where when how that and or nor be is are was were been being am
has have had having do does did s re ve ll d m t whether such so both either each own 的 了 着 过 之 其 该
本 这 那 此 这个 这些 这家 这种 这起 他 她 它 他们 我们 自己 所 地 得 是 有 和 及 以及 并 并且 且 而 也 还
就 都 则 又 等 等等 个 名 位 家 起 件 次 项 份 条 一 一个 一名 一位 一家 一份 一起 中 里 上 内 于 以 据 据悉
根据 按照 来 去 已 已经 曾 正 正在 时 日 方面 其中 为了"""

# A claim may use a link only where its evidence has one of the same group. The first group is so loose that
# it may also be added or left out.
LINKS = """
in at on of over about around within during as regarding concerning 在 关于 就 对于 针对
to toward towards into onto 至 到; from 从 自; by 由; for 为
with 与 同 跟 会同; against versus compared_with compared_to; than 比; or 或者
after following in_the_wake_of 后 之后 以后; before ahead_of prior_to 前 之前 以前; since 以来; until till
because due_to thanks_to owing_to citing 因 因为 由于 原因
despite although though but while whereas however 但 但是 虽然 虽 尽管 却 不顾
between among 之间; near close_to 附近; across throughout; through via 通过 经 经过
under; above; below; behind; inside; outside; off; out; amid; like; unlike; per; beyond; including 包括
被 遭 遭到 遭遇 受 受到; 对 向 给; 把
"""

# They add no fact, so a claim may have them whatever its evidence has.
HARMLESS = """also as_well too people person individual individuals total overall currently now already new
fresh very really officially successfully approximately roughly old aged yet still mr mrs ms dr one together
well amount number level itself others time 目前 眼下 当前 现已 现 正式 进行 展开 开展 达到 达 共 共计 总计
相关 有关 情况 同时 此次 本次 这次 实现 出现 仍 仍然 依然 大约 约 左右 予以 作出 对外 非常 人 余 多 成功
依法 具体"""

# Each group weakens what follows it. A claim that uses what follows needs a word of the same group.
HEDGES = """
may might could can possible possibly potential potentially perhaps probably likely 可能 或将 或 也许 可
alleged allegedly allege allegation accuse accusation suspect suspicion claim reportedly rumour rumor \
purported supposedly charge 涉嫌 疑似 据传 据称 指控 怀疑 声称 网传 疑
seem appear apparent apparently suggest 似乎 看似; believe think estimate suggest 认为 估计 相信
expect forecast predict anticipate projected likely 预计 有望 预测 预期
plan intend aim prepare set_to poised propose proposal suggest consider weigh want hope seek promise vow \
pledge agree offer 计划 拟 打算 准备 考虑 希望 期望 旨在 承诺 提议 建议 同意 定于 原定
try attempt seek 试图 企图 尝试; threaten threat 威胁; 险 险些 差点
urge call_for call_on ask request demand press pressure recommend should must need require order \
呼吁 敦促 要求 请求 申请 应 应该 应当 必须 须 需要
if unless whether 如果 若 假如 一旦 是否; falsely wrongly pretend 谎称 误
"""
FUTURE = "will would shall to 将 将会 会 即将 要"

# Each group narrows the word that follows it, and may not be left out.
NARROWERS = """
some part partly partially 部分 一些 有些 个别; few 少数; most majority 多数 大多数; former ex then 前 原
deputy vice 副; acting interim 代理; fake false 假
up_to as_many_as as_much_as at_most 最多 多达 高达
nearly almost 近 将近 接近 逼近; less_than fewer_than 不足 不到; temporary temporarily 暂时 临时
"""
AT_LEAST = "more_than at_least upwards_of exceed 超过 超 逾 至少 多于"

# "Say" may stand for any of the others, but none of those for another.
SAYING = """say state tell inform report announce make_public note according_to add write 表示 称 说 指出
宣布 公布 透露 报道 介绍 消息 认为"""
SPEAKING = """confirm warn caution deny find show reveal claim allege argue insist believe think suggest
acknowledge admit explain stress emphasize estimate predict signal indicate 爆料 强调 证实 回应 显示 警告
否认 发现 公告"""

# Words that "the X of Y" can lose and still be about Y.
CONTAINERS = """total series number state city town village country island province county cape pair group
lot set range kind type sort amount many several much all both rest level risk identity some most half rate
secretary minister version score cycle"""
# To have begun to do a thing is to have done it. To have tried or tested is not.
IMPLYING = """cause force lead prompt decide begin start continue keep manage help come go band unite move
resume finish"""
# They mean the same with an object or without: A raised fares, and fares rose.
CHANGES = "rise fall open close begin end expand change improve stop launch double"
# Where the evidence lacks one of these, it is read as "is".
LIGHT = "reach hit stand come get hold"
# A translation needs these where the other language has only grammar.
TRANSLATORS_WORDS = """号 重新 出 届 款 颗 种 均 才 者 离 那些 用来 位于 名为 举行 州
作为 采取 措施 信息 行事 好 用 它们 补充
造成 导致 致 拥有 采用 使用 得到 获得 获 影响 截至 尚 暂 过后 这一 该国 发生 存在
提供 服务 工作 行为 方式 用于 处理 双方 发布 该 问题 活动 事件 表明 人员 人士 一种 一些 期间 以来 成为 使 让
令 量 数 人数 数量 人次 户 辆 架 艘 台 所 例 仍 仍然 再 更 最 make take get give go come see reach hit stand
occur happen case incident according_to express"""
ADVERBS = """late later early earlier back ever even just only alone abroad overseas worldwide nationwide
again eastward westward northward southward online soon ago up_to as_many_as as_much_as nearly almost"""
DISTANCES = "north south east west away mile kilometer kilometre km"
DAY_PARTS = """morning afternoon evening night overnight today tonight yesterday tomorrow local_time
recently last_week this_week next_week last_month this_month next_month last_year this_year next_year
year_ago year_earlier 上午 下午 晚上 晚 早上 早 凌晨 清晨 今天 今日 今晚 昨天 昨日 明天 前天 今天上午
今天下午 近日 日前 去年 今年 明年 上周 本周 下周 上月 本月 下月 当地时间 北京时间"""

IRREGULAR = """arise:arose,arisen beat:beaten become:became begin:began,begun break:broke,broken
bring:brought build:built buy:bought catch:caught choose:chose,chosen come:came deal:dealt draw:drew,drawn
drive:drove,driven fall:fell,fallen feel:felt fight:fought find:found flee:fled fly:flew,flown
forbid:forbade,forbidden free:freed freeze:froze,frozen get:got,gotten give:gave,given
go:went,gone,goes,going grow:grew,grown hear:heard hide:hid,hidden hold:held keep:kept know:knew,known
lay:laid lead:led leave:left lose:lost make:made mean:meant meet:met pay:paid ride:rode rise:rose,risen
run:ran say:said see:saw,seen seek:sought sell:sold send:sent shake:shook,shaken shoot:shot show:shown
shrink:shrank,shrunk sink:sank,sunk sit:sat slide:slid speak:spoke,spoken spend:spent stand:stood
steal:stole,stolen strike:struck swear:swore sweep:swept take:took,taken teach:taught tell:told
think:thought throw:threw,thrown uphold:upheld wake:woke wear:wore,worn win:won withdraw:withdrew,withdrawn
write:wrote,written die:died,dying agree:agreed use:used,using sue:sued,suing add:added,adding"""
IRREGULAR_NOUNS = "child:children man:men woman:women life:lives wife:wives foot:feet"

# Verbs that are seldom nouns, for the tenses that have no ending to tell them by.
VERBS = """accept accuse acquire admit affect allege allow announce appear appoint approve argue arrive ask
attend authorize avoid begin believe bring cause confirm consider contain continue create cut decide deliver
deny describe destroy develop discover drop enable expect explain fail fix follow happen hire plan aim hope
hit hurt improve include injure intend introduce involve join kill let look need open prepare prevent
propose protect prove provide publish put quit raise reach receive reduce refuse reject remain remove
replace require resign reveal seem seize set shed shut spread suggest threaten unveil urge want warn"""
