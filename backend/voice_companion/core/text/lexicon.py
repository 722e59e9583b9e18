"""The words that decide whether a mark ends a sentence or a clause."""

from voice_companion.core.text.scanner import words

NEVER_LAST = words("mr mrs dr e.g i.e vs cf viz")
TITLES = words("ms mx prof rev fr sgt capt lt col gen gov sen rep pres hon messrs mme mlle mt")
"""Titles only with a capital: "the next gen." and "Goodnight, hon." end their sentences."""
UNITS = words(
    "in ft lb lbs oz tsp tbsp pt qt gal hr hrs min mins sec secs yr yrs mo wk ms m g km kg"
)
BEFORE_LETTERS = words(
    "vitamin plan option grade type letter class section part size gate platform point row an "
    "exhibit appendix level answer choice"
)
ABBREVIATIONS = words(
    "st jr sr co corp inc ltd bros ave blvd rd ln hwy dept univ assn approx est appt apt ft "
    "tsp tbsp oz fl ste sq misc govt al esq tel ext "
    "jan feb apr jun jul aug sep sept oct nov dec mon tue tues thu thur thurs fri incl esp avg n° "
    "jh bzw usw nr"
)
OFTEN_LAST = words("etc a.m p.m")
BEFORE_NUMBERS = words("no nos fig figs vol ch chap pp art eq ex op rm mar sat sun wed max ca")
WEEKDAYS = words("monday tuesday wednesday thursday friday saturday sunday")
AFTER_TIMES = WEEKDAYS | words(
    "january february march april june "
    "july august september october november december eastern central pacific mountain"
)
NAMES_WITH_A_BANG = words("Yahoo Jeopardy Wham Yum")

PRONOUNS = words("i you we he she it they that this there let what how why")
SENTENCE_STARTERS = PRONOUNS | words(
    "a an the these those my your our his her their its who when where which and but so or yet "
    "then now here if as in on at for with after before however also still please do does did don "
    "is are was were can could would should have has just maybe yes no not oh well anyway tell "
    "try take see come go keep make thanks thank good have some many most all one everyone "
    "nobody mr mrs ms dr congratulations enjoy remember sounds hope sorry wow"
)
CLAUSE_OPENINGS = words(
    "but becau which when where while althou since unless especia whether even they that this "
    "there what why you"
)
"""The first letters of words that open a clause, so that the word's end need not be waited for."""
CONJUNCTIONS = words("and but because so which when while although then if")
CHINESE_CONJUNCTIONS = words("但是 可是 不过 然后 所以 因为 而且 如果 于是 虽然")
CHINESE_CLAUSE_STARTERS = (
    "我你您他她它咱这那但可不所因而就还也又才却只如要虽然其真快别请先再今现是有没能一"
)
CHINESE_PARTICLES = "啦呀吧呢吗哦啊哟喔嘛了"

LEAD_TO_MORE = words(
    "a an the to of at in on by for from with and or is are was be than step number page about "
    "my your our"
)
DETERMINERS = words("a an the such some my your his her our their those these of with")
INTENSIFIERS = words("very really truly pretty quite rather most more super")
ADJECTIVES = words(
    "big small long short warm cold cool hot soft hard deep slow quick quiet calm dark bright old "
    "new young good great nice kind sweet fresh rich safe strong tough rough huge tall clear clean "
    "fun sad smart brave crisp light red green blue white black"
)
BEFORE_LISTS = words("like as including include includes need bring buy pack add use try between")
COURTESIES = words(
    "thanks thank congrats congratulations sorry glad proud hello hi hey welcome wow woah whoa "
    "yeah yes sure goodnight"
)
"""A clause with one of these is often followed by the listener's name."""
BEFORE_NAMES = words("you that sorry much too again back welcome morning evening night birthday")
TIME_PREPOSITIONS = words("at by around before after until from about")

ENGLISH = words(
    "i you he she it they the is are were and of about that this my your have has got we "
    "with from chapter number page room only just now today score scored step day level out"
)
"""Words that show a sentence to be English: no language that writes "9." for "9th" has them."""
# German alone writes the noun after an ordinal with a capital, as if it began a sentence.
BEFORE_ORDINALS = words(
    "der die das den dem des am im vom zum zur beim ins ab bis und jeden jeder jedes jede ein eine "
    "einen einem"
) | {
    owner + ending
    for owner in words("mein dein sein ihr unser eur")
    for ending in ("", "e", "en", "em", "er", "es")
}
GERMAN_MONTHS = words(
    "januar jänner februar märz april mai juni juli august september oktober november dezember"
)
GERMAN_STARTERS = words(
    "ich du er sie es wir ihr das der die dann da und aber wie was wann wer danach bitte hast bist"
)
