"""What the check knows about English and Chinese words. Underscores join the words of a phrase."""

# A claim may not take one side where its evidence takes only the other.
OPPOSITES = [
    (
        """rise rose risen increase grow grew grown growth gain climb jump surge soar rally raise hike
        boost up higher expand widen accelerate swell spike 涨 漲 增长 增長 增加 上升 提高 提升 上调
        攀升 飙升 扩大 走高 新高 加息 增至 升至 增幅 加快 增多 回升""",
        """fall fell fallen decrease shrink shrank shrunk decline drop slump plunge plummet tumble slide
        slid slip sink sank dip cut slash reduce reduction lower down narrow slow dwindle shed
        contraction shorten lay_off laid_off layoff 跌 下降 减少 減少 降低 下滑 下调 缩小 缩减 削减 走低
        新低 降息 降至 降幅 放缓 回落""",
    ),
    (
        "more_than over above exceed at_least upwards_of 超过 超過 高于 至少 逾 多于 以上",
        """less_than fewer_than under below at_most up_to nearly almost
        不足 不到 低于 最多 少于 以下 将近 接近""",
    ),
    ("high highest 最高", "low lowest 最低"),
    ("more most majority 更多 多数", "less fewer least minority 更少 少数"),
    ("win won victory winner 获胜 战胜 击败 赢 夺冠 胜诉", "lose lost loser 落败 输 不敌 失利 败诉 负于"),
    ("profit surplus 盈利 顺差", "loss deficit 亏损 逆差"),
    (
        "approve approval pass accept allow permit uphold upheld agree 批准 通过 同意 允许 接受",
        "reject block ban veto forbid prohibit overturn oppose 反对 否决 驳回 禁止 拒绝",
    ),
    (
        "support endorse praise welcome 欢迎 支持 赞成 赞扬",
        "oppose criticize criticise condemn 反对 批评 谴责",
    ),
    ("buy bought purchase acquire 收购 买入 购买 增持", "sell sold divest 出售 卖出 减持"),
    ("open reopen 开放 开业 开通", "close shut 关闭 停业"),
    (
        "start begin began begun resume launch 开始 启动 恢复 重启",
        "end stop halt suspend cancel 结束 不再 停止 暂停 取消",
    ),
    ("before earlier ahead_of prior_to 之前 提前", "after later following 之后 推迟"),
    (
        "hire appoint join 聘任 任命 加入 招聘",
        "lay_off laid_off layoff fired sack dismiss resign quit 解聘 解雇 辞职 退出 裁员",
    ),
    ("convict guilty 有罪 定罪", "acquit innocent 无罪"),
    ("arrest detain jail 逮捕 拘留", "freed 释放 获释"),
    ("kill assassinate die died dead death 死亡 遇难 去世 身亡", "injure wound hurt survive 受伤 幸存 生还"),
    (
        "better best improve strong stronger strengthen 改善 增强",
        "worse worst worsen weak weaker weaken 恶化 减弱",
    ),
    ("larger largest bigger biggest 最大", "smaller smallest 最小"),
    ("faster fastest 更快", "slower slowest 更慢"),
    ("succeed success successful 成功", "failure 失败"),
    ("add enable 新增 启用", "remove disable drops_support 移除 删除 禁用"),
    ("import 进口", "export 出口"),
    ("positive 阳性", "negative 阴性"),
    ("legal lawful 合法", "illegal unlawful 非法 违法"),
    ("safe 安全", "unsafe dangerous 危险"),
    ("temporary temporarily 暂时 临时", "permanent permanently 永久"),
    ("提价 加价 加薪 增产 升级 升值 扩建", "降价 减价 降薪 减产 降级 贬值 缩编"),
    ("all every entire fully 全部 所有 全面", "some partly partially 部分"),
    ("above ahead 以上 领先", "below behind 以下 落后"),
    ("keep kept retain 保留", "remove scrap abolish 移除 删除 废除"),
    ("likely", "unlikely"),
    ("impose declare 实施", "lift revoke repeal 解除"),
    ("inside indoor 室内", "outside outdoor 室外"),
    ("include 包括", "exclude except 不含"),
    ("man men male boy 男", "woman women female girl 女"),
    ("morning 上午 早上", "evening night afternoon 晚上 下午"),
]

# Too serious to publish in a translation whose words cannot be compared with its evidence's.
GRAVE = """kill die dead death murder injure arrest convict guilty fraud bribe corruption bankrupt
bankruptcy resign sue hack cyberattack scandal terrorist illegal collapse recall kidnap flee fled steal stole
explosion 死亡 身亡 丧生 受伤 逮捕 被捕 有罪 欺诈 诈骗 贿赂 破产 辞职 起诉 丑闻 违法 非法 倒闭 召回 绑架 逃离
潜逃 爆炸 黑客 监禁 判刑"""
# They frame a statement and add no fact to it.
FRAMING = """say said tell told state report announce note confirm describe show showed shown indicate
according people person total overall currently already about approximately roughly around nearly almost
take took taken go goes went come came become became set put see saw seen reach hit stand stood remain
amount part number figure time place well new percent year old aged age due behind back use used get
receive bring brought move shortly despite ahead across
although whereas less fewer
表示 称 宣布 指出 透露 报道 显示 据悉 据 介绍 认为 说 已经 目前 眼下 当前 现已
正式 进行 达到 达 共 共计 总计 相关 有关 方面 情况 其中 以及 同时 此次 本次 这次 一个 开展 实现 出现
成为 由于 因为 对于 关于 通过 大约 约 左右 消息 获得 予以 作出 可以"""

# A word that opens a sentence has a capital whether or not it is a name. These are not names.
OPENERS = """official authority police government court judge jury prosecutor lawmaker regulator analyst
expert investor resident customer user developer student teacher doctor patient voter passenger visitor
driver critic supporter firefighter rescuer crew troop soldier union council city country state share
stock market profit demand supply output production inflation unemployment rate tax fund work service
version update support data evidence result survey poll test trial plan project vote election storm
flood rain oil gas power water food man woman men women child children family team fan player several
despite although without last next former early late heavy local national global federal annual
quarterly monthly average net total top key public private nobody none instead together almost nearly
roughly today yesterday tomorrow unlike across within among expect watch worth given whether perhaps
taken overall ticket access account action activity advertising age agency aircraft airline airport
animal app application area army artist attack attacker attendance audience bank battery benefit board
body book border boy bridge budget building bus campaign cancer capacity care cash change charge chip
class climate club coach code committee community competition computer concern condition consumer
content coverage crime crowd currency damage debt decision delivery department design device disease
document drug earning economy education effort electricity emergency energy engineer event face factory
farmer fear feature fee film fine fish flight force fuel funding game girl gold goods health heat
hospital hotel housing income industry insurance interest internet island land lawyer life line list
loan machine manager material measure media medicine member military minister ministry model money music
network news officer operator order owner parent parliament party pay performance phone pilot plane
plant policy port pressure product program programme property quality rail record rent resource rider
risk road safety satellite school science security senator ship shop site snow software source space
spending sport station steel store street strike subscriber supplier suspect system technology tension
tool tourist town trade traffic train transport travel treatment truck university vaccine video violence
wage war weather website wind witness world active cheap cold current daily extra foreign free fresh
full future good great hot long modern old possible recent regional senior serious severe short small
weekly young"""

# Ordinary words that the Chinese segmenter takes for names.
NOT_NAMES = """保姆 曝光 城市 研发 保安 上市 上市公司 通信 通讯 令人 道德 东西 英雄 高达 同比 环比
最新进展 新进展 重大进展 安保 房产 房地产 房贷 慈善 公正 关联 贸易战 联盟 普通 中介 查明 长达 深度 同行
高科技 明星 卡片 达成协议 新一轮 齐全 城镇 权威 医保 社保 一共 明白 中毒 普及 杜绝 诚信 家族 加盟 交警
聊天 顾客 师生 抗议 网络安全 公共安全 中断 回国 文明 国企 博客 新鲜 交易所 高昂 富豪 波及 存储 伦理 英文
英语 中文 多达 加薪 高峰 高薪 高管 高速 高温 金融 黄金 白银 温度 周转 许可 智能 智慧 云端 开源 连续 高效 央行
警方 法院 政府 海域 山火 山区 湖泊 河流 海啸 港口 码头 大桥 大雪 大雨 雷雨 洪水 暴雪 乡村 海外 三大 四大
十大 今天上午 今天下午"""

SURNAMES = "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗郑梁谢宋唐韩冯邓曹彭肖董袁潘蒋蔡杜魏吕沈姚崔习"
# The characters that spell foreign names by their sound.
SOUNDS = """阿埃艾爱安奥巴拜班贝本比彼波伯博布达戴丹德登迪蒂顿多恩尔菲费芬夫弗福盖冈戈哥格古哈汉赫亨霍基
吉杰卡凯坎康柯科克肯库奎拉莱兰朗劳勒雷里利莉丽林琳卢鲁伦罗洛马玛迈麦曼梅蒙米摩莫默姆穆纳娜奈内尼妮诺欧
帕佩皮普奇乔切琼瑞萨塞赛桑瑟森沙莎什斯丝松苏索塔泰坦汤特提托瓦威韦维温沃乌西希谢辛休逊雅亚耶伊因尤约泽扎詹兹佐"""

# Each line is one time relative to the day of writing.
RELATIVE_TIMES = """
today tonight this_morning this_afternoon this_evening 今天 今日 今晚
yesterday last_night 昨天 昨日 昨晚
tomorrow 明天 明日
last_week 上周
this_week 本周
next_week 下周
last_month 上月 上个月
this_month 本月
next_month 下月 下个月
last_year year_earlier year_ago previous_year 去年 上年 同比
quarter_on_quarter month_on_month previous_month previous_quarter 环比
this_year 今年
next_year 明年
"""

# Enough to tell apart the languages that share the Latin alphabet.
FUNCTION_WORDS = {
    "en": "the and of to is are was were has have with that for from said will by its",
    "de": "der die das und ist nicht mit von für den dem ein eine wird auf im zu hat",
    "fr": "le les des est et une du dans pour sur pas qui au avec été",
    "es": "el los las y del por una con para que es se ha",
    "pt": "os da do em não uma com para que foi dos na",
    "it": "il di che della per è gli con non una nel ha",
    "nl": "het een van niet voor met zijn op wordt heeft",
    "id": "yang dan di dengan untuk dari pada itu ini tidak",
    "pl": "się nie na jest że przez dla oraz w z",
}


def entries(listing: str) -> list[str]:
    return [entry.replace("_", " ") for entry in listing.split()]


def groups(listing: str) -> list[list[str]]:
    return [entries(line) for line in listing.strip().replace(";", "\n").splitlines()]
