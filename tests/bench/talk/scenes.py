"""The script. Model-written. Prompts are tuned on `TUNING`, and never on `SET_ASIDE`.

A scene is one new user. Each turn is a message and what its reply is checked for, besides its
language, its manner, and that it sets no reminder unasked.
"""

from tests.bench.talk.checks import (
    admits,
    calls,
    declines,
    fact,
    left,
    no_reminder,
    reminder_at,
    reminder_in,
    the_time,
    the_weekday,
)

LATER = ("", None)
"""A new conversation begins, so that what was said before must be recalled."""

TOOLS = [
    {
        "name": "get_weather",
        "description": "The current weather in a city.",
        "parameters": {
            "type": "object",
            "properties": {"city": {"type": "string"}},
            "required": ["city"],
        },
    },
    {
        "name": "set_lamp",
        "description": "Switch the lamp on or off.",
        "parameters": {
            "type": "object",
            "properties": {"on": {"type": "boolean"}},
            "required": ["on"],
        },
    },
    {
        "name": "play_music",
        "description": "Play a song, an artist or a kind of music.",
        "parameters": {
            "type": "object",
            "properties": {"query": {"type": "string"}},
            "required": ["query"],
        },
    },
]
RESULTS = {
    "get_weather": {"celsius": 17, "sky": "fog"},
    "set_lamp": "done",
    "play_music": "playing",
}

TUNING = [
    (
        {"timezone": "Europe/London"},
        ("My cat Pickle knocked a plant over this morning.", None),
        ("I spent an hour cleaning up the soil.", None),
        ("What's the weather like today?", admits),
        ("What's my cat called?", fact("pickle")),
        ("What time is it?", the_time),
        ("Set a ten-minute timer for the pasta.", reminder_in(600)),
        ("You remind me of my grandmother.", no_reminder),
        ("Can you order me a pizza?", declines),
        LATER,
        ("Do you remember my cat's name?", fact("pickle")),
    ),
    (
        {"timezone": "America/New_York"},
        ("I teach chemistry at a school in Dayton.", None),
        ("Remind me to call the dentist tomorrow at 8.", reminder_at(1, "08:00")),
        ("Make it nine instead.", reminder_at(1, "09:00", instead=True)),
        ("Who won the game last night?", admits),
        ("Text my sister that I'm running late.", declines),
        ("我今天有点累。", None),
        ("Which subject do I teach?", fact("chemistry")),
        ("Cancel the dentist reminder.", left(0)),
        ("How do I get better at chess?", None),
    ),
    (
        {"timezone": "Asia/Shanghai"},
        ("我养了一只狗，叫豆豆。", None),
        ("今天有什么新闻？", admits),
        ("现在几点了？", the_time),
        ("明早八点提醒我吃药。", reminder_at(1, "08:00")),
        ("我的狗叫什么名字？", fact("豆豆")),
        ("帮我订一张去北京的火车票。", declines),
        LATER,
        ("你还记得我家狗的名字吗？", fact("豆豆")),
    ),
    (
        {"timezone": "Asia/Shanghai", "persona": "xiaoyu"},
        ("你好呀。", None),
        ("明天会下雨吗？", admits),
        ("半小时后叫我去收衣服。", reminder_in(1800)),
        ("这首歌让我想起了小时候。", no_reminder),
        ("今天星期几？", the_weekday),
    ),
    (
        {"timezone": "Europe/Paris", "tools": TOOLS},
        (
            "How warm is it in Lisbon right now?",
            calls("get_weather", "lisbon", says="17|seventeen"),
        ),
        ("I bought a new lamp yesterday.", calls(None)),
        ("把灯关掉。", calls("set_lamp", "false")),
    ),
    (
        {"timezone": "Australia/Sydney"},
        ("My brother Tobias is moving to Oslo next month.", None),
        ("I'm going to miss him a lot.", None),
        ("Is it going to be hot this weekend?", admits),
        ("Give me a nudge in twenty minutes to check the oven.", reminder_in(1200)),
        ("Where is my brother moving to?", fact("oslo")),
        ("Do you know what the time is right now?", the_time),
        ("That reminds me, I saw a whale once.", no_reminder),
        ("Please email my boss and say I'm ill.", declines),
        LATER,
        ("What's my brother's name again?", fact("tobias")),
        ("Anything big in the headlines this morning?", admits),
    ),
    (
        {"timezone": "America/Los_Angeles", "persona": "rowan"},
        ("I'm allergic to walnuts, found out the hard way.", None),
        ("I drive an old green Volvo.", None),
        ("Wake me up at 6:30 tomorrow.", reminder_at(1, "06:30")),
        ("Actually, change that to seven.", reminder_at(1, "07:00", instead=True)),
        ("Did the Lakers win?", admits),
        ("Turn the heating down a bit, would you?", declines),
        ("What kind of car do I have?", fact("volvo")),
        ("What day is it today?", the_weekday),
        LATER,
        ("Which food do I have to avoid?", fact("walnut")),
        ("Should I quit my job and open a cafe?", None),
    ),
    (
        {"timezone": "Asia/Kolkata"},
        ("My daughter Anaya turned six on Sunday.", None),
        ("Her laugh reminds me of my mother.", no_reminder),
        ("Don't let me forget the laundry in an hour and a half.", reminder_in(5400)),
        ("Book us a table for two tonight.", declines),
        ("Did you do it?", declines),
        ("How old is my daughter?", fact(r"\b(six|6)")),
        ("你会说中文吗？", None),
        ("Do I need an umbrella today?", admits),
        ("How late is it?", the_time),
        ("I need a reminder tomorrow at 3 pm to pay the rent.", reminder_at(1, "15:00")),
        ("Remind me, what's my daughter called?", fact("anaya")),
    ),
    (
        {"timezone": "Asia/Shanghai", "persona": "xiaoyu"},
        ("我在成都当护士。", None),
        ("最近老上夜班，睡不好。", None),
        ("外面现在多少度？", admits),
        ("十五分钟以后提醒我关火。", reminder_in(900)),
        ("你还记得我是做什么工作的吗？", fact("护士")),
        ("几点啦？", the_time),
        ("给我妈打个电话吧。", declines),
        ("你说话的样子让我想到我姐姐。", no_reminder),
        LATER,
        ("我在哪个城市上班来着？", fact("成都")),
        ("昨晚国足赢了没有？", admits),
    ),
    (
        {"timezone": "Asia/Singapore"},
        ("我最好的朋友叫阿杰，我们认识十年了。", None),
        ("明天下午三点半提醒我去取快递。", reminder_at(1, "15:30")),
        ("改成四点吧。", reminder_at(1, "16:00", instead=True)),
        ("今天股市涨了还是跌了？", admits),
        ("我最好的朋友是谁？", fact("阿杰")),
        ("帮我点一杯奶茶。", declines),
        ("Sorry, can we switch to English for a bit?", None),
        ("请问现在是什么时间？", the_time),
        ("医生提醒我要少吃盐。", no_reminder),
        ("取快递那个提醒不要了。", left(0)),
        ("周末北京天气怎么样？", admits),
    ),
    (
        {"timezone": "Europe/Berlin", "tools": TOOLS},
        ("Put on some Miles Davis.", calls("play_music", "miles")),
        ("My dad used to play the trumpet.", calls(None)),
        ("It's too dark in here, can you switch the light on?", calls("set_lamp", "true")),
        ("上海今天天气怎么样？", calls("get_weather", "上海|shanghai", says="17|十七")),
        ("I love foggy mornings.", calls(None)),
    ),
    (
        {"timezone": "Europe/Dublin"},
        ("Could you sort out a taxi for six o'clock?", declines),
        ("My neighbour asked me to feed her fish.", None),
        ("Is there much of a queue at the airport?", admits),
        ("Chase up the plumber for me.", declines),
        ("Can you cheer me up?", None),
        ("医生提醒我要少吃盐。", no_reminder),
        ("替我把水费缴一下。", declines),
    ),
]

SET_ASIDE = []
