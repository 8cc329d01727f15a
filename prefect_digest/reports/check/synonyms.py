"""Words and names that can stand for one another. Underscores join the words of a phrase."""

# A semicolon or a new line ends a group. Any word of a group must be able to replace any other without
# changing the news: "detain" is not "convict", and "kill" is not "murder".
ALIKE = """
rise increase grow growth gain climb go_up up raise hike boost put_up higher \
上涨 涨 增长 增 增加 上升 升 提高 提升 上调 攀升 走高 增至 升至
涨价 提价 加价
fall decrease decline drop slide slip dip go_down down cut reduce reduction lower shrink shorten \
下跌 跌 下降 降 减少 降低 下滑 下调 缩减 削减 走低 降至 回落
surge soar jump spike 飙升 暴涨 激增; plunge plummet tumble slump 暴跌 骤降; expand broaden widen 扩大 扩展
launch release unveil introduce debut publish issue roll_out make_public reveal 发布 推出 上线 公布 发表
reveal disclose show indicate 披露 显示 表明; describe call label dub term; sign ink 签 签署 签订
company firm business corporation 公司 企业; maker manufacturer producer
buy purchase acquire acquisition 收购 购买 买入; sell sale 出售 销售 卖; bid offer; stock share
investor shareholder; earning profit; deal agreement pact accord 协议
worker employee staff workforce 员工 职员; job position role 岗位; unemployment jobless; wage pay salary
fund funding money financing 资金; price cost 价格 售价; fee charge
revenue turnover sale 收入 营收 营业收入; bank lender; customer client 客户; store shop
rival competitor 对手; plant factory; production output; industry sector; tax levy; tariff duty
layoff lay_off; homicide killing; investigate investigation probe inquiry 调查 查证; lawyer attorney 律师
sue lawsuit suit 起诉 诉讼 控告; rule ruling decision decide 裁定 判决 决定; fine penalty 罚款 罚金
law legislation statute; rule regulation; jail prison imprisonment; arrest detain detention 逮捕 被捕 落网
kidnap abduct capture; seize capture; free release 获释 释放; steal theft; fraud scam 欺诈 诈骗
resign resignation quit step_down 辞职 辞任; hack breach cyberattack; hacker attacker
associate link tie relate 相关 有关; illegal unlawful 违法 非法
kill die dead death deadly fatal fatality leave_dead lose_their_life 死亡 身亡 丧生 遇难 去世 死
injure injury wound hurt 受伤 伤; explosion blast explode; attack assault 袭击 攻击; strike airstrike
strike walkout; gunman shooter; soldier troop; gun firearm; fire blaze wildfire 火灾 大火
crash collision collide; damage harm; quake earthquake; collapse break_down; official authority
government administration; police officer 警方 公安机关; lawmaker legislator; vote ballot; committee panel
chief head boss leader 负责人; top leading senior; main key primary chief
spokesman spokeswoman spokesperson; journalist reporter; media press; 记者 媒体; adviser advisor aide
country nation national; world global worldwide globally 全球; area region; child kid; student pupil
woman female 女子 女性; man male 男子 男性; doctor physician; protest demonstration 抗议 示威
protester demonstrator; supporter backer; talk negotiation discussion 谈判 会谈; meeting gathering meet
speech address; remark comment statement; video footage; study research; researcher scientist
expert specialist; test trial experiment; data figure statistic; sign signal indication; survey poll
photo photograph image picture pic; find discover identify detect spot 发现 察觉; forecast predict project
expect anticipate; fix patch repair resolve 修复 解决; flaw bug vulnerability defect 漏洞 缺陷
fault glitch malfunction; problem issue trouble 问题 难题; risk threat danger; concern worry fear 关注 关切
chip processor semiconductor; tech technology; app application; phone smartphone handset; website site
feature function; device gadget; version edition; outage disruption; down offline inaccessible unavailable
car vehicle automobile 汽车 车辆 车; rail railway railroad; plane aircraft jet airliner; airline carrier
ship vessel boat; trip journey travel trek; virus coronavirus; disease illness; shot jab dose
drug medicine medication; oil petroleum crude; power electricity electric; home house household 住房 房屋
film movie; game match; team squad; title championship; plan scheme; plan intend aim 计划 拟
expect 预计 有望; allege accuse allegedly; program programme; exec executive; goal aim target objective
effort attempt try bid; way method approach; need require must 需要 必须 须
use employ utilize 使用 采用 用 持; let allow enable permit 允许; authorize approve approval clear 批准
pass approve adopt; reject turn_down; help aid assist assistance 帮助 协助; protect safeguard; ask request
urge press call_for call_on pressure; 要求 请求; warn caution; promise vow pledge 承诺
criticize criticise criticism; condemn denounce decry; admit acknowledge concede; support back endorse 支持
respond response reply answer 回应 答复; oppose resist; believe think; stress emphasize; explain 解释 说明
cause lead_to prompt trigger spark set_off drive push result_in leave 导致 造成 引发 引起 致
affect impact effect; change alter modify revise; move transfer relocate; delay postpone defer 推迟 延期
finish complete conclude end 完成; keep maintain retain hold leave; keep continue; stay remain
stop halt block; suspend pause 暂停 中止; ban bar prohibit forbid 禁止; limit restrict cap curb restriction
close shut; cancel scrap abandon call_off drop 取消; remove drop 移除 删除
build construct construction 建设 建造; create make produce develop; include contain; choose pick select
appoint name 任命 聘任 聘; 举行 召开 举办 hold; give provide offer supply 提供 给予
get receive obtain secure gain 获 获得; add bring; happen occur take_place 发生; win victory
beat defeat 击败 战胜; begin start commence 开始 着手 启动
big large major sizeable significant substantial 大型 重大; huge massive vast; small minor slight modest
sharp steep 大幅; quick fast rapid swift; serious severe; many several numerous multiple a_number_of
latest recent newest 最新; former ex then; previous prior earlier; first initial 首次 第一次; last final
annual yearly; important crucial critical vital key 重要 关键; whole entire full; all every 全部 所有
road street; event incident 事件 事情; straight consecutive in_a_row; real true actual; seem appear apparent
suggest propose proposal recommend; reach hit; arrive come; only just 仅 只; most majority; far much
resemble look_like
standard regular; deliver delivery; another again; unchanged steady; apologize 致歉 道歉 歉意
工作 事务; 希望 期望; 随着 伴随; 获悉 得知; 案 案件; 组成 成立; 判 判处; 创下 创出 创; 感到 觉得; 或 可能
indict indictment 起诉 公诉; microbe microorganism; glasses eyeglasses; ready 准备
strike 撞; hit 撞; breach 泄露; access 访问; airstrike 空袭; bid 报价; seize impound 扣押
programme 项目; anniversary 周年; giant 巨头; send 运送
mandate 强制; cybersecurity 网络安全; lift revoke 撤销 解除; magnitude 级; daily 单日 每日; detect 探测
"""

# The first word of a group may stand for the others, but says less than they do.
MILDER = """
rise surge soar jump spike double; fall plunge plummet tumble slump; 上涨 飙升 暴涨 激增; 下跌 暴跌 骤降
die murder assassinate; damage destroy corrupt; criticize condemn denounce decry; show according_to
large huge massive vast
"""

# Each group is one place or body. They need no source spelling when translated.
SAME_NAMES = """
US USA United_States America American 美国 美國 美方; UK United_Kingdom Britain British Brit Briton 英国 英國
EU European_Union 欧盟 歐盟; UN United_Nations 联合国 聯合國; NATO 北约; Fed Federal_Reserve 美联储
Europe European EU 欧洲 歐洲; Asia Asian 亚洲; Africa African 非洲; Middle_East Mideast 中东
China Chinese 中国 中國 我国 中方; Japan Japanese 日本; Germany German 德国 德國; France French 法国 法國
Italy Italian 意大利 義大利; Spain Spanish 西班牙; Netherlands Dutch 荷兰; Switzerland Swiss 瑞士
Sweden Swedish 瑞典; Norway Norwegian 挪威; Denmark Danish 丹麦; Finland Finnish 芬兰; Poland Polish 波兰
Belgium Belgian 比利时; Austria Austrian 奥地利; Ireland Irish 爱尔兰; Portugal Portuguese 葡萄牙
Greece Greek 希腊; Hungary Hungarian 匈牙利; Turkey Turkish 土耳其; Russia Russian 俄罗斯 俄方
Ukraine Ukrainian 乌克兰; Canada Canadian 加拿大; Mexico Mexican 墨西哥; Cuba Cuban 古巴
Brazil Brazilian 巴西; Argentina Argentine Argentinian 阿根廷; Chile Chilean 智利; Peru Peruvian 秘鲁
Colombia Colombian 哥伦比亚; Venezuela Venezuelan 委内瑞拉; Australia Australian 澳大利亚; New_Zealand 新西兰
South_Korea South_Korean 韩国; North_Korea North_Korean DPRK 朝鲜; India Indian 印度
Pakistan Pakistani 巴基斯坦
Indonesia Indonesian 印度尼西亚 印尼; Vietnam Vietnamese 越南; Thailand Thai 泰国; Singapore 新加坡
Malaysia Malaysian 马来西亚; Philippines Philippine Filipino 菲律宾; Myanmar 缅甸; Afghanistan Afghan 阿富汗
Israel Israeli 以色列; Palestine Palestinian 巴勒斯坦; Gaza 加沙; Iran Iranian 伊朗; Iraq Iraqi 伊拉克
Syria Syrian 叙利亚; Lebanon Lebanese 黎巴嫩; Saudi 沙特; Yemen Yemeni 也门; Egypt Egyptian 埃及
Nigeria Nigerian 尼日利亚; Kenya Kenyan 肯尼亚; Ethiopia Ethiopian 埃塞俄比亚; South_Africa South_African 南非
Beijing 北京; Shanghai 上海; Shenzhen 深圳; Hong_Kong 香港; Taiwan Taiwanese 台湾; Tokyo 东京; Seoul 首尔
London 伦敦; Paris 巴黎; Berlin 柏林; Brussels 布鲁塞尔; Moscow 莫斯科; New_York NYC 纽约; Washington 华盛顿
Los_Angeles LA LAX 洛杉矶; San_Francisco 旧金山
California Californian Calif 加州 加利福尼亚; Texas 得州 得克萨斯
White_House 白宫; Pentagon 五角大楼; Kremlin 克里姆林宫; Supreme_Court 最高法院; Wall_Street 华尔街
Republican GOP 共和党; Democrat Democratic 民主党; Taliban 塔利班; Hamas 哈马斯; FBI 联邦调查局
WHO World_Health_Organization 世卫组织 世界卫生组织; NASA 美国宇航局 美国航天局; Reuters 路透社
Google 谷歌; Microsoft 微软; Amazon 亚马逊; Intel 英特尔; Nvidia NVIDIA 英伟达; Tesla 特斯拉; Boeing 波音
Samsung 三星; Huawei 华为; Alibaba 阿里巴巴; Tencent 腾讯; Baidu 百度; Facebook 脸书; Twitter 推特
Defense_Ministry Defence_Ministry Ministry_of_Defense Ministry_of_Defence 国防部
Foreign_Ministry Ministry_of_Foreign_Affairs 外交部; ISS International_Space_Station 国际空间站
Governor Gov; Senate senator 参议院; Pacific 太平洋; Atlantic 大西洋
AI artificial_intelligence 人工智能; CEO chief_executive 首席执行官; GDP gross_domestic_product 国内生产总值
"""
