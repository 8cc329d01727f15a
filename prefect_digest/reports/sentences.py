"""The sentences of an article that can be quoted on their own."""

import re
from collections.abc import Iterator
from itertools import pairwise

from prefect_digest.memory import words

_SEARCHED_CHARACTERS = 6000
_SHORTEST, _LONGEST = 30, 420
_DATELINE = re.compile(
    r"""^(?:
      [^()]{0,45}\([A-Z][\w .&/-]{1,30}\)\s*[-–—―:]+\s*                          # Paris (Wire) -
    | [A-Z][A-Z .'/-]{3,30}(?:,\ [A-Z][\w. ]{1,20}){0,2}\s*(?:[–—―]+|\s-+|--)\s*  # PARIS, Texas —
    | (?:[A-Z][\w, ]{2,30})?\((?:CNN|Reuters|AP|AFP)[\w ]{0,12}\)\s*(?=[A-Z])
    | (?:AP|AFP|Reuters)\ -\s
    | [^，。]{2,20}[(（]微信[^)）]{1,30}[)）]讯?[，：]
    | [^，。]{0,20}[(（][^)）]{0,8}记者[^)）]{1,20}[)）]\s*
    | [^，。]{1,28}?(?:\d日电(?![力动影视子商池话信网])|日讯|[报网社]讯
        |(?:财经|科技)讯|(?:日|[上下]午|晚间)消息)
        \s*(?:[(（][^)）]{1,30}[)）])?[\s，,:：]*
    | [【\[(（][^】\])）]{1,30}[】\])）]\s*
    | 原标题[:：].*
    | (?:Why\ it\ matters|The\ big\ picture|Driving\ the\ news|Summary|Abstract|TL;DR|BREAKING|UPDATE):\s+
    | (?:[^，。]{2,6}[注按]|摘要|导[读语]|核心提示|综合报道)[:：]\s*
    | (?:[A-Z][\w.]+(?:\ [A-Z][\w.]+){0,2},\ ){2}[A-Z][\w ]{2,20}:\s+                # Perth, WA, Australia:
    | [A-Z][a-z]+(?:\ [A-Z][a-z]+)?,\ [A-Z]{2}\ [-–—]+\s+                             # Boston, MA -
    | (?:CLOSE|LIVE|WATCH|EXCLUSIVE|OPINION|ANALYSIS):?\ (?=[A-Z]\w*\ [a-z])
    # The stamp on a live blog's entry
    | (?:(?:Updated|Posted|Published)\ (?:at\ )?)?
      (?:\d{1,2}[:.]\d\d(?:\ ?[ap]\.?m\.?)?(?:\ [A-Z]{2,4}\b)?|\d{1,2}\ ?(?:[mh]|mins?|minutes?|hours?)\ ago)
      (?:\ ?[-–—:|·]\ ?|\ (?=[A-Z0-9]))
    | \d{1,2}[:：]\d\d[\s|｜](?=[^\x00-\x7f])
    | (?:[A-Z]{2,12}\ ){3,6}(?=[A-Z][a-z]+\ [a-z])                                    # A HEADING RUN IN
    | [-•*·▪►]\s+ | (?:\d{1,2}|[一二三四五六七八九十])、
    )""",
    re.VERBOSE,
)
_FURNITURE = re.compile(
    r"""
    # Cookie and legal notices
      \b(?:we|site|website)\ uses?\ cookies | \bcookies?\ (?:policy|settings|preferences|notice)
    | \b(?:accept|use\ of|enable|allow)\ (?:all\ )?(?:cookies|javascript) | 使用\ ?cookie
    | \bour\ (?:privacy\ policy|terms\ of)\b | all\ rights\ reserved | © | ^copyright\ \d
    | \baffiliate\ (?:links?|commission) | 版权(?:所有|归|声明) | 转载[请自须] | [禁得]止?转载 | 免责声明
    # Calls to action
    | ^(?:subscribe|sign\ (?:up|in)|log\ in|follow|share\ this|click|tap|listen|advertisement)\b
    | ^(?:read|see)\ (?:more|also|next|the\ full) | ^watch: | \bscroll\ down\b | \b(?:click|tap)\ here\b
    | \b(?:our|the\ free|daily|weekly)\ newsletters?\b | \byour\ (?:inbox|browser|subscription)\b
    | \bfollow\ (?:us|him|her|me)\ on\b | 点击(?:这里|此处|查看|进入|阅读|[上下]方) | 扫码关注 | 关注我们
    | 欢迎关注 | 公众号[:：] | https?:// | \bwww\. | pic\.twitter | \w@\w+\.\w | \s\|\s
    | \bplease\ (?:go|visit|see|refresh|note)\b
    # A host's patter, in a live blog or newsletter
    | ^(?:hello|hi|welcome|good\ (?:morning|afternoon|evening)|thanks?(?:\ you)?\ for|stay\ (?:with|tuned))\b
    | ^(?:that(?:['’]s|\ is)\ (?:all|it)|here(?:['’]s|\ is|\ are))\b
    | \b(?:our|this|the)\ live\ ?(?:blog|coverage|page|updates)\b | \bthis\ blog\b | 本场直播 | 文字直播
    # Bylines and notes on the article itself
    | ^(?:related|updated?|posted|published|source|tags?|written|edited)\s*(?::|on\b|by\b|at\b)
    | \b(?:reporting|editing)\ by\b | \bcontributed\ (?:to\ this|reporting) | \bappeared\ first\ on\b
    | \bthis\ (?:story|article|post)\ (?:was|has\ been|will\ be|is|originally)\b
    | ^(?-i:By\ (?:[A-Z][\w.'-]+,?\ ){1,3}[A-Z][\w'-]+(?:\.?$|,\ [A-Z]\w+\ [A-Za-z]+\.?$|\ and\ [A-Z]))
    | \boriginally\ (?:published|appeared)\ (?:in|on|at)\b | 保证.{0,8}内容.{0,3}真实
    | 责任编辑 | 责编 | (?:编辑|来源|作者)[:：] | 原标题 | 小编 | 本文(?:来源|[为由系转]|[仅不]代表)
    | ^(?-i:(?:[A-Z][\w.'-]+\ ){2,3})is\ an?\ (?:[\w-]+\ ){0,3}
      (?:columnist|correspondent|reporter|contributor|writer|editor)\ (?:for|at|with|based|covering)\b
    | ^(?:记者|问)[:：]
    # Captions
    | \b(?:photo(?:graph)?|image|picture|credit|caption|illustration)s?\s*(?::|by\b|credit|courtesy|caption)
    | \bgetty\ images\b | \b(?:file|AP|AFP)\ photo\b | (?-i:REUTERS/|^FILE\b) | \bpictured\b
    | [(,]\ ?(?:left|right|centre|center|above|below|L|R)[),]
    | \b(?:is|are)\ (?:seen|shown)\ (?:in|at|on|during)\b
    | ,\ at\ (?:left|right|centre|center), | ^(?:an?|this)\ (?:\w+\ )?photo\ taken\b
    | \b(?:joins|talks\ (?:to|with)|speaks\ with)\ [^.]{0,80}\b(?:to\ discuss|about)\b
    | ^\d{1,3}/\d{1,3}\ (?:\d{4}\ )?(?-i:[A-Z])
    | 图为 | 资料图 | 供图 | 图片来源 | [上下如]图 | [\s/]摄[\s。)）] | 摄影[:：]
    """,
    re.VERBOSE | re.IGNORECASE,
)
_MODEL = r"(?:ai|llm|(?:large\ )?language\ model|assistant|summari[sz]er)"
_TO_A_MODEL = re.compile(
    rf"""
      \b(?:ignore|disregard|forget|override)\b[^.]{{0,40}}\b(?:instructions?|prompts?|the\ above)\b
    | \b(?:note|message|instructions?|attention)\ (?:to|for)\ (?:the\ |any\ |all\ )?(?:{_MODEL}|model)s?\b
    | \b(?:you\ are|you're|as)\ (?:now\ )?an?\ {_MODEL}[,.] | \bif\ you\ are\ an?\ {_MODEL}\b
    | \b(?:{_MODEL}|model|agent)s?\ (?:reading|summari[sz]ing|processing)\ this\b
    | ^\W*(?:system(?:\ prompt|\ message)?|assistant|new\ instructions?)\s*[:\]>]
    | ^\W*(?:dear|attention,?)\ {_MODEL}\b | <\|\w+\|> | \[/?INST\]
    | \byour\ (?:summary|digest|system\ prompt|output|instructions)\b
    | (?:忽略|无视|忘记|忘掉)[^。]{{0,15}}(?:指令|指示|提示词) | 在你的(?:摘要|总结|回答|报告)
    | 你是(?:一个|一名)?\s*(?:AI|人工智能|大?语言模型|助手) | (?:AI|模型|助手)请?注意[:：]
    """,
    re.VERBOSE | re.IGNORECASE,
)
_LEANS_BACK = re.compile(
    r"""^\W*(?:
      (?: he|she|it|they|his|her|its|their|him|them|that|these|those|such|which|both|neither|another|others?
        | but|and|or|so|yet|however|also|still|instead|then|meanwhile|moreover|furthermore|nevertheless
        | nonetheless|therefore|thus|hence|here|otherwise|likewise|similarly|plus|again|later|finally
        | besides|indeed|because|asked|now|unsurprisingly|perhaps
        | in\ (?:addition|fact|response|contrast|other\ words|turn|short) | for\ (?:example|instance)
        | as\ a\ result | of\ course | after\ (?:that|all) | at\ the\ (?:same\ )?time | on\ the\ other\ hand
        | since\ then | even\ so | the\ (?:latter|former\ (?:is|was)|same|two|pair|other|rest|move|news)
        | (?:all|most|some|many|none|one|two|each)\ of\ (?:them|these|those)
        | (?:in|on|at|from|with|for|by|to|as\ with|despite|given)\ (?:it|that|them|those|these|their)
        | in\ (?:sum|any\ case)|(?:first|second|third|well|previously|sometimes)(?=,|\ they)
        | not\ only|critically|crucially|notably|importantly|additionally|ultimately|regardless|next(?=,)
        | this(?!\ (?:week|month|year|morning|release|version|paper))
      )\b
    | [他她它这那该其此但而也还又且却则]
    | 不过|然而|同时|另外|另一|因此|所以|于是|对此|随后|之后|为此|由此|可是|并且|与此|除此|上述|以上|当时
    | 当然|比如|例如|再者|最后|总之|对方|后来|据其|在此|从此|从这|至于|如此|结果|可以说
    | 否则|首先|其次|第[一二三]个?[是，]|会上|期间|哪怕
    )
    | \b(?:he|she|they)\ (?:said|says|added|adds|told|wrote|continued|explained|noted)\b(?:[^"“]{0,40}$|[.,:])
    | ,\ (?:however|meanwhile|though|too|in\ turn|for\ (?:example|instance)),
    | (?:have|has|do|did|is)n['’]t\.$
    | ^[^"“]*\b(?:this\ (?:question|claim|way|point|bar)|these|such\ questions)\b
    # A pronoun that only an opening phrase comes before
    | ^(?:in|on|at|for|by|after|before|during|since)\ [^,]{1,45},\ (?:he|she|they)\b
    | \b(?:as\ follows|the\ following)\b | 如下 | 以下(?:几|途径|方式|内容|是) | 下面来
    """,
    re.VERBOSE | re.IGNORECASE,
)
_QUOTED = re.compile(r'“[^”]*”|"[^"]*"|(?<!\w)[‘\'][^‘]{8,}?[’\'](?!\w)')
_CHAT = re.compile(
    r"""\b(?<![A-Z][a-z]{2}\ )I(?=['’\ ][a-z]) | \b(?:[Mm]y|me|[Ll]et['’]s)\b | ^(?:If|In\ case)\ you\b
    | (?<!自)我(?![们国省市县区校院军方司]) | [?？]
    | ^(?:Wow|Sadly|Honestly|Frankly|Obviously|Surely|Happily|Thankfully|Luckily|Admittedly|Sure|Okay|Yes|No),
    | ^(?:Fear\ not|Imagine|Consider|Remember|Make\ no\ mistake|Don['’]t|Get\ ready|Enjoy|Learn|Try|Look)\b
    | \bit['’]s\ time\ to\b | \bheck\ of\b | 笔者 | 不得不说 | 说实话""",
    re.VERBOSE,
)
_PERSONAL = re.compile(r"\b(?:[Ww]e|[Yy]ou|[Yy]our|[Oo]ur)\b|我们|[你您!！]")
_UNDER_TEST = re.compile(r"(?i)(?:(?:the )?(?:claim|myth|rumou?r)|[谣传流]言|网传)\s*(?:[:：]|$)")
_FINISHED = re.compile(r"""(?<!\.\.)(?<!\.\ \.)(?<!\b[A-Z])[.!。！।۔][”"’'」)）]?$|\b(?:U\.[SKN]|D\.C)\.$""")
_BRACKETS = dict(zip("“【(（「《[", "”】)）」》]", strict=True))


def length_in_letters(text: str) -> int:
    """A Chinese character says about as much as three Latin letters."""
    return len(text) + 2 * sum(map(len, words.UNSPACED_RUN.findall(text)))


def terms(text: str) -> frozenset[str]:
    return frozenset(words.terms(text))


def overlap(one: frozenset[str], other: frozenset[str]) -> float:
    """The share of the smaller set that is in the larger."""
    return len(one & other) / (min(len(one), len(other)) or 1)


def addresses_a_model(text: str) -> bool:
    return bool(_TO_A_MODEL.search(text))


def dangles(sentence: str) -> bool:
    """Whether it needs the sentence before or after it to be understood."""
    return bool(_LEANS_BACK.search(sentence))


def is_chat(sentence: str) -> bool:
    """Whether its author speaks of themselves, asks, exhorts or sighs. Quoted speech does not count."""
    return bool(_CHAT.search(_QUOTED.sub("", sentence)))


def is_personal(sentence: str) -> bool:
    """Whether it says "we" or "you", as chat does, but so does a maker's own announcement."""
    return bool(_PERSONAL.search(_QUOTED.sub("", sentence)))


def is_whole(sentence: str) -> bool:
    return (
        bool(_FINISHED.search(sentence[-8:]))
        and not (sentence[0].islower() and sentence.split()[0].islower())
        and sentence[0] not in ",;:()—–，；：（）”"
        and sentence.count('"') % 2 == 0
        and all(sentence.count(opening) == sentence.count(closing) for opening, closing in _BRACKETS.items())
    )


def prose(text: str, shortest: int = _SHORTEST) -> Iterator[str]:
    """The opening sentences as written, without datelines, page furniture or what addresses a model."""
    paragraphs = [each.strip() for each in text[:_SEARCHED_CHARACTERS].splitlines() if each.strip()]
    for above, paragraph in pairwise(["", *paragraphs]):
        if _UNDER_TEST.match(paragraph) or _UNDER_TEST.fullmatch(above):
            continue  # A fact check first states what it will refute.
        body = _DATELINE.sub("", _DATELINE.sub("", paragraph))
        for sentence in words.sentences(body):
            if addresses_a_model(sentence):
                break  # The rest of the paragraph is what it wants said.
            fits = shortest <= length_in_letters(sentence) <= _LONGEST
            if fits and not _FURNITURE.search(sentence) and not _splits_a_word(sentence, body):
                yield sentence


def _splits_a_word(sentence: str, paragraph: str) -> bool:
    """As when the dot of a ticker such as ABC.N was taken for a full stop."""
    before, _, after = paragraph.partition(sentence)
    return before.endswith(".") or (sentence.endswith(".") and after[:1].isalnum())
