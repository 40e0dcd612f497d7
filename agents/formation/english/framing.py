"""Words round a statement that say whether the speaker means it."""

import re

from memstream.agents.formation.english.words import AUXILIARIES

_AUXILIARY = "|".join(sorted(AUXILIARIES - {"be", "been", "being"}))


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.I)


QUESTION = _pattern(
    rf"(?:{_AUXILIARY})(?: not)? (?:I|you|we|he|she|they|there|my|anyone|(?<!had )(?<!did )(?:it|that|this))\b"
    rf"|(?:what|where|when|why|who|which|how)(?: \w+){{0,2}} (?:{_AUXILIARY}|about)\b(?<!I am)(?<!I was)(?<!I have)"
    r"|any (?:\w+ )?(?:tips|ideas|advice|suggestions|recommendations|thoughts)|(?:right|remember|you know|ok|okay|you)$"
)
CONDITION = _pattern(
    r"\b(?:if|unless|assuming|supposing|provided that|in case|as long as|hypothetically|ideally|in theory)\b"
    r"|^(?:when|once|until|whenever|as soon as|before) (?:I|we) (?!was|were|had|\w+ed\b|got|went|saw|left)"
    r"|^(?:maybe|perhaps|say|hopefully|someday|one day|according to|apparently|supposedly)\b"
    r"|\bin (?:an? |my |the |this |our |that )(?:\w+ )?(?:dreams?|story|novel|fantasy|imagination|scenario|roleplay"
    r"|simulation|(?:ideal|perfect|alternate|parallel) \w+)\b|\bin (?:the game|minecraft|the sims|another life|my head)\b"
)
REPORT = _pattern(
    r"\b(?:said|says?|thinks?|thought|believes?|claim(?:s|ed)?|assum(?:es?|ed)|wrote|writes|texted|heard|dream(?:ed|t)?"
    r"|wish(?:es|ed)?|hop(?:es?|ed|ing)|pretend(?:s|ed)?|lied|joked|imagined?|doubt|goes|reads|was like|rumou?r"
    r"|(?:told|tells?) \w+(?: \w+)?)(?: that)?(?: (?:I|we|my)\b|$)|\b(?:dream|nightmare) (?:where|that|in which)\b"
)
"""The clauses after one of these are inside it: "Mum thinks I quit and I live in Porto"."""

MAKE_BELIEVE = _pattern(
    r"(?:^|(?<=[,:;] )|(?<=^now )|(?<=^ok )|(?<=^please )|(?<=^just ))(?:let us |lets )?"
    r"(?:imagine|suppose|pretend|assume|role-?play|act as|(?<=s )say|what if|hypothetically)\b"
    r"|\b(?:translate|proofread|rewrite|rephrase|paraphrase|summari[sz]e|correct|edit|fix|check|write|draft|repeat)\b"
    r"[^:]{0,80}:(?: |$)|^(?:please |can you |could you )?(?:translate|proofread|rephrase|how do (?:you|I) say)\b"
    r"|\b(?:said|says|wrote|writes|texted(?: me)?|reads|goes|example|sentence|lyrics|quote|from \w+):(?: |$)"
    r"|^(?:please |can you )?write (?:me )?an? (?:\w+ ){0,2}(?:story|poem|song|monologue|scene)\b"
)
"""From here on, the turn is not the speaker's own account."""

TAKES_IT_BACK = _pattern(
    r"(?:(?:haha|lol|no|nah|ok),? )?(?:(?:I am |I was )?(?:just |only )?(?:kidding|joking)|jk|not really|as if|I wish|yeah,? right)\W*(?:$|I |lol)"
)
TAKEN_BACK = _pattern(
    r"\b(?:(?:just|only) (?:kidding|joking)|jk|said no one ever)\W*$|[,.] ?(?:not|I wish)!*$| /s$"
)
SOMEONE_ELSE = _pattern(
    r"(?!.{0,40} and I\b)(?:he|she|they|my|our|his|her|(?!I |we |it |that |this |the |there |you )\w+ )"
)
TAKES_A_CLAUSE = _pattern(
    r"\b(?:that|when|where|what|why|how|who|which|if|whether|because|while|until|before|after|like|than|as|once|know|knew"
    r"|think|thought|guess|feel|felt|sure|glad|happy|mean|say|said|wish|hope|reali[sz]ed?|believe|forgot|remember"
    r"|you|them|him|her|everyone|people|time|things?|something|everything|all|one|way|place)$|\b(?:the|a|an|some|this|told) (?:[\w-]+ ){0,2}[\w-]+$"
)
OPENS_A_PAIR = _pattern(
    r"\b(?:when|that|where|after|before|while|because|week|year|month|yesterday|ago) (?:my \w+(?: \w+)?|\w+)$"
)
CHANGE = _pattern(
    r"(?:I|we) (?:\w+ )?(?:moved|relocated|live|work|am|are|quit|broke up|got married|started working)\b"
)

_REQUEST = _pattern(
    r"(?:(?:please|just|also|and|oh|can you|could you),? ){0,3}(?:remember|do not forget|keep in mind|bear in mind|note"
    r"|make a note|for future reference)(?: this)?(?: that |[:,] | (?=I |my |we |our |the ))(?!when|how)"
)
_LEAD_IN = _pattern(
    r"(?:(?:did|have) I (?:not )?(?:ever )?(?:tell|told|mention|mentioned)(?: you)?|did you (?:know|hear)"
    r"|(?:I am|we are) (?:\w+ )?(?:happy|excited|thrilled|proud|pleased|sad|sorry|glad) to (?:say|share|announce|report|tell you)"
    r"|(?:I )?(?:just )?(?:forgot|wanted|want|have|need|meant) to (?:say|mention|share|tell you|let you know|admit)"
    r"|I should (?:mention|say|add)|(?:I )?(?:still )?(?:cannot|can you) believe|(?:it )?turns out|the (?:thing|truth|news) is"
    r"|(?:just )?so you know|(?:as )?you (?:may |might )?(?:know|remember)|(?:like|as) I (?:said|mentioned|told you)|guess what|by the way"
    r"|for (?:context|the record|what it is worth)|to be (?:honest|clear|fair)|in fact|believe it or not|long story short|in other news"
    r"|(?:big |good |bad |great |some |quick |life )(?:news|update)|update|correction|I mean|I (?:have )?(?:reali[sz]ed|found out|discovered)"
    r"|I am (?:so |really )?(?:glad|happy))"
    r"(?: that)?[,:]? (?=\w)(?=I |we |my |our |\w+ and I |(?<=[,:] ))"
)
_ASIDE = _pattern(
    r",? ?\b(?:if (?:that|it) (?:helps|matters|makes (?:a|any) difference)|if you (?:must know|remember|recall|are curious)"
    r"|in case (?:you|that|it) (?:\w+ ){0,2}(?:wondering|know|helps|matters|forgot|missed it)|if I am (?:being )?honest)\b"
)
_TRAILING = _pattern(
    r"(?:,? (?:lol|haha+|lmao|btw|tbh|fyi|though|by the way|to be honest|[:;]-?[)(DP])|, (?:actually|you know))+[.!]*$"
)


def without_lead_in(sentence: str) -> tuple[str, bool]:
    """The statement in "Did I tell you I moved?" or "Remember that…", and whether it is to be remembered."""
    if request := _REQUEST.match(sentence):
        asks = sentence.endswith("?") and not sentence.lower().startswith(("can", "could"))
        return (sentence, False) if asks else (sentence[request.end() :].rstrip("?"), True)
    if lead_in := _LEAD_IN.match(sentence):
        sentence = sentence[lead_in.end() :]
        sentence = sentence.rstrip("?!") if QUESTION.match(lead_in[0]) else sentence
    return _TRAILING.sub("", _ASIDE.sub("", sentence)).lstrip(", "), False
