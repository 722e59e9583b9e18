"""What stops a reply and what does not, with the real detector."""

import pytest

from tests.session.listening import sounds
from tests.session.listening.rig import Reply, hear, hear_with_echo
from tests.session.listening.sounds import REPLY_VOICE, USER_VOICE, echo_path, room, say, silence
from voice_companion.core.listening.echo import EchoMatcher
from voice_companion.core.listening.events import Finished, Hold, Release, Started
from voice_companion.core.listening.thinned import ThinnedAudio
from voice_companion.core.ports.hearing import FRAME, FRAME_MS
from voice_companion.core.speech import SAMPLE_RATE

REPLY = "I think the best part of the weekend was the long walk by the river, in the sun."
OBJECTION = "No that is not what I meant."


@pytest.mark.parametrize("voice", [USER_VOICE, REPLY_VOICE])
async def test_speech_holds_the_reply_at_once_and_stops_it_before_the_speaker_ends(remote, voice):
    rig = await hear(remote, room(1), say(OBJECTION, voice), reply=Reply(REPLY))
    assert rig.kinds[:2] == [Hold, Started]
    assert rig.when(Hold) < 1000 + 200
    assert rig.when(Started) < 1000 + 900
    assert len(rig.texts) == 1


async def test_one_word_stops_the_reply(whisper):
    rig = await hear(whisper, room(1), say("Wait."), reply=Reply(REPLY))
    assert rig.reply.stopped and rig.texts == ["Wait."]


@pytest.mark.parametrize("text", ["Uh huh.", "Yeah.", "Okay."])
async def test_a_backchannel_lets_the_reply_go_on(whisper, text):
    rig = await hear(whisper, room(1), say(text), reply=Reply(REPLY))
    assert rig.kinds == [Hold, Release]


async def test_a_chinese_backchannel_lets_the_reply_go_on(remote, transcriber):
    transcriber.text = "嗯，对。"
    rig = await hear(remote, room(1), say("Okay."), reply=Reply(REPLY))
    assert rig.kinds == [Hold, Release]


@pytest.mark.parametrize("sound", [sounds.cough, sounds.knock])
async def test_a_cough_or_knock_is_no_turn_even_if_words_are_found_in_it(
    remote, transcriber, sound
):
    transcriber.text = "Thank you."
    rig = await hear(remote, room(1), sound(), reply=Reply(REPLY))
    assert rig.kinds in ([], [Hold, Release])


async def test_yes_at_the_end_of_a_question_is_an_answer(remote, transcriber):
    transcriber.text = "Yes."
    reply = Reply("Shall we go there again on Sunday?")
    rig = await hear(remote, room(reply.length_ms / 1000 - 0.5), say("Yes."), reply=reply)
    assert rig.texts == ["Yes."]


async def test_an_answer_may_repeat_the_replys_words(remote, transcriber):
    transcriber.text = "Coffee."
    reply = Reply("Would you like tea or coffee?")
    answer = sounds.join(silence(reply.length_ms / 1000 + 0.7), say("Coffee."))
    rig = await hear_with_echo(remote, reply, echo_path(0.2), answer)
    assert rig.texts == ["Coffee."]


async def test_with_push_any_word_stops_the_reply(remote, transcriber):
    transcriber.text = "Okay."
    rig = await hear(remote, room(1), say("Okay."), reply=Reply(REPLY), push=True)
    assert rig.reply.stopped and rig.texts == ["Okay."]


@pytest.mark.parametrize(("gain", "delay_s"), [(0.03, 0.4), (0.2, 0.05), (0.2, 1.5), (1, 0.2)])
async def test_an_echo_does_not_even_hold_the_reply(remote, gain, delay_s):
    rig = await hear_with_echo(remote, Reply(REPLY), echo_path(gain, delay_s))
    assert rig.kinds == []


async def test_an_echo_too_changed_to_match_is_known_by_its_words(remote, transcriber):
    transcriber.text = "The best part of a weekend."
    reply = Reply(REPLY)
    reply.audio = say(REPLY, USER_VOICE)
    rig = await hear_with_echo(remote, reply, echo_path(0.5, 0.3))
    assert rig.kinds == [Hold, Release]


async def test_an_echo_is_still_known_after_the_reply_was_held(remote, transcriber):
    transcriber.text = "Yeah."
    backchannel = sounds.join(silence(1.5), say("Yeah."))
    rig = await hear_with_echo(remote, Reply(REPLY), echo_path(0.15), backchannel)
    assert rig.kinds == [Hold, Release]


async def test_speech_is_heard_through_an_echo(whisper):
    objection = sounds.join(silence(1.5), say(OBJECTION))
    rig = await hear_with_echo(whisper, Reply(REPLY), echo_path(0.15), objection)
    assert rig.kinds[:2] == [Hold, Started] and rig.kinds[-1] is Finished
    assert sounds.word_error([OBJECTION], rig.texts) < 0.3


@pytest.mark.parametrize("gap_frames, is_echo", [(1, True), (12, False), (50, False)])
def test_a_hushed_room_pushes_an_echo_out_of_the_recent_sound(gap_frames, is_echo):
    audio, reply, matcher = say(REPLY, REPLY_VOICE), ThinnedAudio(), EchoMatcher()
    reply.add(sounds.pcm(audio, SAMPLE_RATE))
    frames = audio[: 60 * FRAME].reshape(-1, FRAME)
    matcher.hear(frames[:58])
    matcher.hear_hush(gap_frames)
    matcher.hear(frames[59:] if is_echo else room(1)[:FRAME].reshape(1, -1))
    assert matcher.matches(reply, 60 * FRAME_MS) is is_echo
