"""Only what the character means to say is spoken. Model-written; "¦" marks each cut."""

import pytest

from tests.core.text.parsing import parse, parse_every_way, spoken
from voice_companion.core.reply import Chunk, ReplyParser

CALL = '{"name": "save_note", "arguments": {"text": "buy rice (2 kg)"}}'


@pytest.mark.parametrize(
    "reply",
    [
        "Well done!<channel|>thought\nI might ask more.<channel|>",
        "Well done!<|channel>thought\nI might ask more.",
        "Well done!<channel|>",
        "<|channel>thought\nA win. Praise it.<channel|>Well done!",
        "<|channel>thought\n<channel|>Well done!<turn|>",
        "thought\nA win. Praise it.<channel|>Well done!",
        "thought\nA win. Maybe [EMOTION:sad]? No.[EMOTION:happy] Well done!",
        "thought\nWell done!",
        "The user won. Praise it.<channel|>Well done!",
        "analysisUser is glad. Be warm.assistantfinal[EMOTION:happy]\nWell done!",
        "analysis用户很高兴。assistantfinalWell done!",
        "analysis A win. Praise it. assistantfinal Well done!",
        "analysisA win, be warmassistantfinalWell done!",
        "We need to respond warmly. A win.assistantfinalWell done!",
        "finalWell done!",
        "<|channel|>thought\nA win.<|channel|>Well done!",
        "[EMOTION:happy]\nanalysisA win.assistantfinalWell done!",
        "assistantfinalWell done!",
        "Well done!assistantanalysisNow wait.",
        "analysisSave it.assistantcommentary to=functions.note json{}assistantfinalWell done!",
        "<|channel|>analysis<|message|>Hm.<|start|>assistant<|channel|>final<|message|>Well done!",
        "<|START_THINKING|>A win.<|END_THINKING|><|START_RESPONSE|>Well done!<|END_RESPONSE|>",
        "<|begin_of_thought|>A win.<|end_of_thought|><|begin_of_solution|>Well done!",
        "<|inner_prefix|>A win.<|inner_suffix|>Well done!",
        "<|think|>A win.<|end|><|content|>Well done!",
        "<unused94>thought\nA win.<unused95>Well done!",
        "<mm:think>A win.</mm:think>Well done!",
        "Here is my thought process: A win. Here is my response: Well done!",
        "Here are my reasoning steps: Hm.[BEGIN FINAL RESPONSE]Well done![END FINAL RESPONSE]",
        "Thinking...\nA win.\n...done thinking.\n\nWell done!",
        "Thought: A win.\nFinal Answer: Well done!",
        "## Thinking\nA win.\n## Final Response\nWell done!",
        "**Reasoning:** A win.\n**Response:** Well done!",
        "思考：她赢了。\n回答：Well done!",
    ],
)
def test_thoughts_are_not_spoken_in_any_format(reply):
    assert spoken(reply) == "Well done!"


@pytest.mark.parametrize(
    "call",
    [
        *('save_note(text="buy rice")', "save_note('buy rice')", "get_time()", "set_timer(5)"),
        *('saveNote({text: "rice"})', 'remember(fact="rice")', 'weather("Leeds")', CALL),
        *('[jot_down(text="a)"), get_time()]', '`save_note(text="rice")`', f"[{CALL}]"),
        *('save_note {"text": "rice"}', "call:save_note{text:buy rice}", f"functools[{CALL}]"),
        *('print(default_api.save_note(text="rice"))', 'functions.save_note({"text": "rice"})'),
        *('save_note(\n  text="rice",\n)', '{"save_note": {"text": "rice"}}', "get_a() get_b()"),
        *("{'name': 'save_note'}", '{"action": "save_note", "action_input": "rice"}'),
        *(
            f"<{name}>{CALL}</{name}>"
            for name in ("tool_call", "TOOLCALL", "tool_use", "seed:tool_call")
        ),
        f"<tool_calls><tool_call>{CALL}</tool_call></tool_calls>",
        *('SaveNote(text="rice")', 'jot-down(text="rice")', 'save_note (text="rice")'),
        "[save_note: buy rice]",
        '<function=save_note>{"text": "rice"}</function>',
        "<function=save_note><parameter=text>buy rice</parameter></function>",
        '<invoke name="save_note"><parameter name="text">rice</parameter></invoke>',
        *(
            '<save_note text="rice"/>',
            "<save_note>rice</save_note>",
            "<jot_it><text>rice</text></jot_it>",
        ),
        '<|tool_call>call:save_note{text:<|"|>buy rice<|"|>}<tool_call|>',
        "<start_function_call>call:save_note{text:<escape>rice<escape>}<end_function_call>",
        '<|tool_call_start|>[save_note(text="rice")]<|tool_call_end|>',
        "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>a<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
        "<|tool_calls_section_begin|>note:0<|tool_call_end|><|tool_calls_section_end|>",
        '<｜DSML｜tool_calls><｜DSML｜invoke name="a"></｜DSML｜invoke></｜DSML｜tool_calls>',
        *(f"<|python_tag|>{CALL}<|eom_id|>", '<|python_tag|>brave_search.call(query="rice")'),
        *(f"<|tool_call|>[{CALL}]", f"<|START_ACTION|>[{CALL}]<|END_ACTION|>"),
        *('[TOOL_CALLS]save_note[ARGS]{"text": "rice"}', f"[TOOL_REQUEST]{CALL}[END_TOOL_REQUEST]"),
        '<|channel|>commentary to=functions.note <|constrain|>json<|message|>{"a": 1}<|call|>',
        '\nAction: save_note\nAction Input: {"text": "rice"}\n',
        *('Tool call: jot_down(text="rice")', "[Calling save_note with rice]"),
    ],
)
def test_a_call_is_not_spoken_though_its_tool_is_not_on_offer(call):
    assert spoken(f"Noted! {call} Anything else?") == "Noted!¦Anything else?"
    assert parse([f"[EMOTION:happy]{call}\n记下了。{call}"])[1] == ["记下了。"]


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ('I will note that save_note(text="rice") for you.', "I will note that for you."),
        ('Let me save that:\nsave_note(text="rice")', "Let me save that:"),
        ('Noted! save_note(text="buy', "Noted!"),
        ('Noted! {"text": "rice", "name": "jot"}', "Noted!"),
    ],
)
def test_a_call_within_a_sentence_or_cut_off_is_not_spoken(reply, said):
    assert spoken(reply) == said


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ('She sets down her cup. "You came back."', "You came back."),
        ("[EMOTION:happy] She looks up at you. “You came back. Sit!”", "You came back.¦Sit!"),
        ('She smiles and says, "You came back."', "You came back."),
        ('She leaned on the door, smiling. Her eyes shone.\n\n"You came back."', "You came back."),
        ('He stirs the soup. "Hungry?" He grins. "Sit down."', "Hungry?¦Sit down."),
        ('Her eyes light up. "You came back!" A smile tugs at her lips.', "You came back!"),
        (
            'Mira smiles. The rain stops. "Hello." A clock ticks. How are you?',
            "Hello.¦How are you?",
        ),
        ('Smiling softly, she sets down her cup. "You came back."', "You came back."),
        ('With a soft smile, she says, "You came back."', "You came back."),
        ('A smile crosses her face. "You came back."', "You came back."),
        ('"You came back." Her voice is soft.', '"You came back."'),
        ("Mira抬起头。“你回来了。”", "你回来了。"),
        ('I set down my cup. "You came back."', "You came back."),
        ('"You came back," she says, setting down her cup. "Sit."', '"You came back," "Sit."'),
        ('"You came back!" Mira exclaims.', '"You came back!"'),
        ('*smiles* "You came back." She pours the tea.', '"You came back."'),
        ('"You came back," I whisper.', '"You came back,"'),
        ("她放下杯子。“你回来了。”", "你回来了。"),
        ("她抬起头，轻声说：「你回来了。」她笑了。「坐吧。」", "你回来了。¦坐吧。"),
        ("“你回来了。”她笑着说。", "“你回来了。”"),
        ("Ella deja la taza. «Has vuelto.»", "Has vuelto."),
    ],
)
def test_of_a_narrated_reply_only_the_quotations_are_spoken(reply, said):
    assert spoken(reply) == said


@pytest.mark.parametrize(
    "rest",
    [
        *(
            "\nUser: Awful.\nMira: Oh no.",
            "\n\n**User:** Awful.",
            "\nHuman: Awful.",
            "\nYou: Awful.",
        ),
        *(" User: Awful. Mira: Oh no.", "\nSam: Awful.\n\nMira: [EMOTION:sad] Oh no.", "\nUSER:"),
        *(
            "\n### User\nAwful.",
            "\n[User]: Awful.",
            "\n{{user}}: Awful.",
            "\n用户：很糟。\n小雨：唉。",
        ),
        *(
            "\nUser (tired): Awful.\nAssistant: Oh no.",
            "\nFriend: Awful.",
            "\nuser\nAwful.",
            "\n[USER] Awful.",
            "\n<user>Awful.</user>",
        ),
    ],
)
def test_the_reply_ends_before_the_users_own_line(rest):
    reply = f"How was work?{rest}"
    assert parse_every_way(reply, speaker="Mira")[1] == ["How was work?"]


@pytest.mark.parametrize(
    "reply",
    ["User: Awful.\nMira: Oh no.\nUser: Yes.", "You: Awful.\nOh no.", "Mira: Oh\nMira: no."],
)
def test_an_echo_of_the_user_and_the_speakers_labels_are_dropped(reply):
    assert spoken(reply).replace("¦", " ") == "Oh no."


@pytest.mark.parametrize(
    "unit",
    [
        *("I am here for you. ", "我会一直陪着你。", "No! ", "Rest now. Sleep well. I am here.\n"),
        "That was a lot to carry, and you did it. ",
    ],
)
def test_a_loop_is_said_once(unit):
    once = parse([f"Oh dear. {unit}"])
    assert parse([f"Oh dear. {unit * 60}"]) == parse(f"Oh dear. {unit * 60}"[:-3]) == once
    assert parse([unit * 60]) == parse([unit])


@pytest.mark.parametrize("unit", ["so ", "very, ", "哈", "I love you and ", "真的很好，", "ha"])
def test_a_loop_within_a_sentence_is_cut_short(unit):
    reply = f"It is {unit * 300}"
    assert parse(reply) == parse([reply])
    assert len("".join(parse([reply])[1])) < 270


@pytest.mark.parametrize(
    "reply", ["How was work?\nUser: Awful.\nMira: ", "I am here for you. " * 6]
)
def test_the_parser_says_when_the_model_may_be_stopped(reply):
    parser = ReplyParser(speaker="Mira")
    parser.feed(reply[:20])
    assert not parser.has_ended
    parser.feed(reply[20:])
    assert parser.has_ended


@pytest.mark.parametrize(
    ("action", "said"),
    [
        *(("*sonríe*", "¡Qué alegría verte!"), ("*Se acerca despacio*", "¿Cómo estás?")),
        *(("*penche la tête sur le côté avec un air très curieux*", "Bonjour !"),),
        *(("*Incline la tête.*", "Ça va ?"), ("(neigt den Kopf)", "Schön, dich zu sehen.")),
        *(("*наклоняет голову*", "Привет!"), ("(машет рукой)", "Привет!"), ("_acena_", "Olá!")),
        *(
            ("*微笑む*", "おかえり。"),
            ("（そっと手を握る）", "おかえり。"),
            ("*にっこり*", "おかえり。"),
        ),
        *(("*미소 짓는다*", "안녕하세요."), ("(웃음)", "안녕하세요."), ("*تبتسم*", "مرحبا بك.")),
        *(("*मुस्कुराती है*", "नमस्ते।"), ("[uśmiecha się]", "Cześć!"), ("*ยิ้ม*", "สวัสดี!")),
    ],
)
def test_an_action_is_dropped_in_any_language(action, said):
    assert spoken(f"{action} {said} {action}") == said


def test_a_common_gesture_is_dropped_within_a_sentence_too():
    assert spoken("Hallo *lächelt* wie geht es dir?") == "Hallo wie geht es dir?"
    assert spoken("**sonríe** Hola *inclina la cabeza* ¿qué tal?") == "Hola ¿qué tal?"


@pytest.mark.parametrize(
    "marked",
    [
        *("میں ٹھیک ہوں۔¦ شکریہ۔", "Լավ եմ։¦ Շնորհակալություն։", "ደህና ነኝ።¦ አንተስ፧¦ እሺ።"),
        *("နေကောင်းပါတယ်။¦ကျေးဇူးပါ။", "សុខសប្បាយ។¦អរគុណ។", "ভালো আছি॥¦ ধন্যবাদ।", "བདེ་མོ།¦ ཡག་པོ།"),
        *(
            "Τι κάνεις;¦ Καλά.",
            "元気です．¦３．５です．",
            "Er sagte: „Komm. Jetzt.“¦ Dann ging er.",
        ),
        *("Это А. С. Пушкин.¦ Да.", "Really‽¦ Yes."),
        *("Buen día.¦ Vamos ya.", "Das ist schön.¦ Komm mit.", "I love cafés.¦ Paris has many."),
        *(
            "Wir sehen uns am 9. April wieder.",
            "Alles Gute zum 80. Geburtstag!",
            "Freitag, 3. Mai.",
        ),
        *("Vom 1. bis 3. März.¦ Gut.", "Vi ses den 9. april.", "Uvidíme se 9. 4. 2027.¦ Ahoj."),
        *("Das ist dein 2. Versuch.", "Ludwig XIV. war König.", "Nähdään 9. huhtikuuta."),
        *("Ich bin 9.¦ Du bist 10.", "Heute ist der 9.¦ Wir gehen.", "I am 9.¦ April is ten."),
    ],
)
def test_sentences_end_at_the_marks_of_any_script_and_not_at_an_ordinal(marked):
    chunks = parse_every_way(marked.replace("¦", ""), first_clause_chars=None)[1]
    assert chunks == [chunk.strip() for chunk in marked.split("¦")]


@pytest.mark.parametrize(
    "reply",
    [
        *("finally, some sun!", "analysis of it takes time.", "final exams are hard."),
        *("thought you would never ask!", "Analysis: it went well.", "Ask my assistant first."),
        *("Thinking of you today.", "Here is my thought process: rest first."),
        *('Use print("hi") to show it.', "Call get_user(id=3) to fetch it.", "f(x=2) is four."),
        *(
            'read_csv(path="a") loads a file.',
            'Write this:\nprint("hi")',
            "ok. friend(s) can come.",
        ),
        *("Action: call your mother.", "Calling her may help.", "Put <your_name> there."),
        *("It has many functions. Try them (all).", "可以用read_csv(path)来读。"),
        *('She sounds wise. "Take it slow" is good advice.', 'She said, "Go home."'),
        *('He looks at her and says, "Stay." It is the best scene.', 'She loves you. "Always."'),
        *('She opened the door. "Hello?" she called. Nobody answered.', "She smiles at you a lot."),
        *('A man walks in. He looks around. "A beer, please."', 'I think so. "Less is more."'),
        *('"Be yourself," Wilde said.', '"Hope has feathers." She wrote that in 1861.'),
        *('"Sonder." I love that word.', 'Mira is my name. "Mira" means wonder.'),
        *(
            "她说得对。“慢慢来”是好建议。",
            "他是诗人。“床前明月光。”就是他写的。",
            "她说：“早点回家。”",
        ),
        *("Log in with these:\nUser: admin\nPassword: hunter", "Try this:\nYou: Hello.\nBoss: Hi."),
        *(
            "Let us practise.\nYou: Hello.\nBoss: Hi.\nYou: Bye.",
            "Here it is.\nMonday: run.\nTip: rest.",
        ),
        *("Each user: one vote.", "User manuals are dull.\nYou know it."),
        "Happy birthday to you! " * 2 + "Happy birthday, dear Sam! Happy birthday to you!",
        *("Breathe in. Hold it. Breathe out. " * 4 + "Good.", "No. No. No. No.", "Yes! Yes!"),
        *("It is so so so so good.", "哈哈哈哈哈哈，太好笑了！", "It is 0." + "3" * 60 + " or so."),
        *("Es *muy* bonito.", "*Nunca* te rindas.", "Das ist *wirklich* gut.", "*¡Te quiero!*"),
        *("*Amélie* est un beau film.", "*本当に*嬉しい。", "*정말* 좋아요.", "Это *очень* важно."),
        *(
            "(opcional) Añade sal.",
            "Vivo en Lima (la capital) ahora.",
            "*Important* Take your pills.",
        ),
        *(
            'Miranda smiles. "Hello."',
            "I watch YouTube (a lot) on GetYourGuide.",
            'A smile helps. "Hi."',
        ),
        'She looks at him. "Stay." She takes his hand.',
        *("*Les Misérables*", "(Es gibt auch Tee.)", "東京（とうきょう）に行く。"),
    ],
)
def test_what_only_looks_like_these_is_spoken_whole(reply):
    def letters(text):
        return "".join(filter(str.isalnum, text))

    assert letters(spoken(reply)) == letters(reply)


@pytest.mark.parametrize(
    ("needed", "rest"),
    [
        ("She would be so proud of it all. ", "I am."),
        ("I think that it went well,", " and so do you."),
        ("Taking a break is a good idea,", " and you know it."),
        ("You scored 9. ", "Well done."),
        ("okay. ", "see you."),
        ("How was work?\n", "Tell me."),
        ("她一定很为你骄傲，", "真的。"),
    ],
)
def test_these_rules_do_not_delay_an_ordinary_first_chunk(needed, rest):
    parser = ReplyParser(speaker="Mira")
    events = [
        event for character in f"[EMOTION:happy] {needed}" for event in parser.feed(character)
    ]
    assert events[-1] == Chunk(needed.strip())
    assert Chunk(rest.strip()) in parser.feed(rest) + parser.close()
