"""Rules that hold for any order and timing. `TURN_SEED=n pytest` replays one failure."""

import os

import pytest

from tests.core.turn_world import MOST_STEPS, SENTENCES, World
from voice_companion.core import events
from voice_companion.core import turn_signals as s
from voice_companion.core.speech import BYTES_PER_MS
from voice_companion.core.turn_state import Phase

SEEDS = [int(os.environ["TURN_SEED"])] if "TURN_SEED" in os.environ else range(2000)
WHOLE = " ".join(SENTENCES)


def entries(world, kind, start=0, stop=None):
    return [entry for _, entry in world.log[start:stop] if isinstance(entry, kind)]


def sent(world, kind):
    return [send.event for send in entries(world, s.Send) if isinstance(send.event, kind)]


def first(world, kind):
    """Where a signal, an effect or an effect's event of this kind first stands in the log."""
    for place, (_, entry) in enumerate(world.log):
        if isinstance(entry, kind) or isinstance(getattr(entry, "event", None), kind):
            return place
    return len(world.log)


def delivered(world, kind, stop=None):
    told = (entry.event for entry in entries(world, s.Delivered, 0, stop))
    return [event for event in told if isinstance(event, kind)]


def a_turn_that_is_not_committed_sends_and_stores_nothing(world):
    assert entries(world, s.Effect, 0, first(world, s.Committed)) in ([], [s.Close(None)])


def every_turn_comes_to_rest_and_lets_go_of_its_audio(world):
    assert world.state.phase in (Phase.PLAYING, Phase.OVER) and not world.state.running
    assert entries(world, s.Close) and len(world.log) < MOST_STEPS
    still_audible = world.state.playback.held or entries(world, s.ClientLeft)
    assert still_audible or not world.state.sound


def a_client_that_stays_gets_one_done_and_no_reply_after_it(world):
    ends = sent(world, events.TurnEnded)
    stayed = entries(world, s.Committed) and not entries(world, s.ClientLeft)
    assert len(ends) == 1 if stayed else len(ends) <= 1
    assert not entries(world, (s.Queue, s.Speak), first(world, events.TurnEnded))


def the_emotion_comes_first_and_sentences_keep_their_order(world):
    queued = [type(effect.event) for effect in entries(world, s.Queue)]
    assert queued[:1] in ([], [events.EmotionChosen]) and events.EmotionChosen not in queued[1:]
    said = [event.text for event in delivered(world, events.SentenceBegan)]
    assert said == SENTENCES[: len(said)]


def nothing_is_said_after_a_cut_or_to_a_client_that_left(world):
    assert len(sent(world, events.ReplyCut)) <= 1
    assert not entries(world, (s.Queue, s.Speak), first(world, events.ReplyCut))
    assert not entries(world, (s.Queue, s.Speak, s.Send), first(world, s.ClientLeft))


def history_never_holds_a_word_that_was_not_sent(world):
    for place, (_, entry) in enumerate(world.log):
        if isinstance(entry, s.Checkpoint | s.Close) and entry.record:
            said = " ".join(event.text for event in delivered(world, events.SentenceBegan, place))
            assert said.startswith(entry.record.text)


def history_ends_as_the_client_was_last_told(world):
    told, last = sent(world, (events.ReplyCut, events.TurnEnded)), entries(world, s.Close)[-1]
    if cuts := sent(world, events.ReplyCut):
        assert (last.record.text, last.record.status) in (
            (cuts[0].heard, "interrupted"),
            (cuts[0].heard, "filtered"),
        )
    elif any(closed.store_fault for closed in entries(world, s.Closed)):
        assert not told or told[-1].status != "completed"
    elif told:
        assert last.record.text == told[-1].text
        assert last.record.status.replace("filtered", "failed") == told[-1].status


def a_failed_turn_says_why(world):
    if any(end.status == "failed" for end in sent(world, events.TurnEnded)):
        assert first(world, events.Faulted) < first(world, events.TurnEnded)


def a_parked_turn_keeps_its_whole_text_for_no_longer_than_the_rule(world):
    record = entries(world, s.Close)[-1].record
    if record and record.status == "parked":
        written = [entry.part.text for entry in entries(world, s.Wrote)[1:]]
        assert list(record.chunks) == written
        assert 0 < record.resumable_for_s <= world.rules.resume_s


def a_resumable_turn_stores_each_sentence_as_soon_as_it_has_played(world):
    if world.rules.resume_s is None or entries(world, (s.PlayedTo, s.Held, s.ClientLeft)):
        return
    plays_until, ends, stored = 0.0, [], ""
    for at, entry in world.log[: first(world, s.Close)]:
        if isinstance(entry, s.Checkpoint):
            stored = entry.record.text
        elif isinstance(entry, s.Signal):
            heard = sum(end < at - 0.001 for end in ends)
            assert stored.startswith(" ".join(SENTENCES[:heard]))
        match entry:
            case s.Delivered(events.AudioMade(pcm=pcm)):
                plays_until = max(plays_until, at) + len(pcm) / BYTES_PER_MS / 1000
            case s.Delivered(events.SentenceEnded()):
                ends.append(max(plays_until, at))


@pytest.fixture(scope="module")
def worlds():
    return {seed: World(seed).run() for seed in SEEDS}


@pytest.mark.parametrize(
    "rule",
    [
        a_turn_that_is_not_committed_sends_and_stores_nothing,
        every_turn_comes_to_rest_and_lets_go_of_its_audio,
        a_client_that_stays_gets_one_done_and_no_reply_after_it,
        the_emotion_comes_first_and_sentences_keep_their_order,
        nothing_is_said_after_a_cut_or_to_a_client_that_left,
        history_never_holds_a_word_that_was_not_sent,
        history_ends_as_the_client_was_last_told,
        a_failed_turn_says_why,
        a_parked_turn_keeps_its_whole_text_for_no_longer_than_the_rule,
        a_resumable_turn_stores_each_sentence_as_soon_as_it_has_played,
    ],
)
def test_rule(rule, worlds):
    for seed, world in worlds.items():
        try:
            rule(world)
        except AssertionError as error:
            error.add_note(f"Replay it with TURN_SEED={seed}\n{world.trace()}")
            raise


@pytest.mark.skipif(len(SEEDS) == 1, reason="one seed is being replayed")
def test_the_seeds_reach_every_end_and_each_replays_alike(worlds):
    ends = {world.state.end for world in worlds.values()}
    assert ends == {"completed", "failed", "interrupted", "parked", "discarded"}
    assert any(len(entries(world, s.Close)) == 2 for world in worlds.values())
    assert any(end.text == WHOLE for w in worlds.values() for end in sent(w, events.TurnEnded))
    assert World(7).run().trace() == worlds[7].trace()
