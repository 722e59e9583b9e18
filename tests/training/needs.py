"""Trains the model of what a message asks for, and measures it.

python -m tests.training.needs DATA

`needs.tsv` is model-written and model-labelled. DATA holds everyday talk, as rows of a label, a
tab and a text: goemotions_train.tsv (Demszky et al. 2020) and cped_valid.tsv (Chen et al. 2022).
The second half of CPED is left for `tests.bench.chooser`.
"""

import random
import sys
from collections import Counter
from pathlib import Path

import numpy as np

from tests.labelled import rows
from voice_companion.core.language import has_chinese
from voice_companion.engines import embeddings
from voice_companion.engines.classifiers.needs import WEIGHTS, Need, features, sentences
from voice_companion.engines.llm.chooser import LIKELY, SURE, WORTH_ASKING

EVERYDAY, EVERYDAY_WEIGHT = 4000, 0.5
QUESTIONS = 1500
"""Of the English everyday rows. Most false alarms are questions."""
LEAST_ROWS = 600
"""A need with fewer rows weighs as much as this many."""
STEPS, RATE, DECAY, FOLDS = 150, 0.15, 6e-6, 5
NEEDS = list(Need)
CARRIED = 5
CARRIERS = {
    "deed": (
        "Text Ben that {}|Message my friend and say {}|Tell my mum {}|Send Ann a note saying {}"
        "|Email the office that {}|Can you let Dan know {}|Please call my son and tell him {}"
        "|给我哥发消息说{}|帮我告诉小张{}|发邮件跟经理说{}"
    ),
    "reminder": "Remind me at six that {}|In an hour, tell me {}|八点提醒我{}|十分钟后叫我，{}",
}
"""A request stays one whatever talk it carries, though the talk outweighs it in the vector."""


def odds(x, weights):
    raised = np.exp((scores := x @ weights) - scores.max(axis=1, keepdims=True))
    return raised / raised.sum(axis=1, keepdims=True)


def fit(x, y, shares):
    """Logistic regression, by Adam."""
    weights, mean, square = np.zeros((3, x.shape[1], len(NEEDS)), np.float32)
    wanted, shares = np.eye(len(NEEDS), dtype=np.float32)[y], shares[:, None] / shares.sum()
    for _ in range(STEPS):
        slope = x.T @ ((odds(x, weights) - wanted) * shares) + DECAY * weights
        mean, square = 0.9 * mean + 0.1 * slope, 0.99 * square + 0.01 * slope**2
        weights -= RATE * mean / (np.sqrt(square) + 1e-8)
    return weights


def main(data):
    embedder, chance = embeddings._shared(), random.Random(0)
    labelled = rows(Path(__file__).with_name("needs.tsv"))
    english = [sentences(row[-1])[-1] for row in rows(data / "goemotions_train.tsv")]
    chinese = [row[-1] for row in rows(data / "cped_valid.tsv")]
    half = len(chinese) // 2
    everyday = chance.sample([text for text in english if text.endswith("?")], QUESTIONS)
    everyday += chance.sample(english, EVERYDAY - QUESTIONS)
    everyday += chance.sample(chinese[:half], EVERYDAY)
    talk = [text for label, text in labelled if label == "chat" and text[-1] not in "?？"]
    written = len(labelled)
    for label, carriers in CARRIERS.items():
        for carrier in carriers.split("|"):
            fitting = [text for text in talk if has_chinese(text) == has_chinese(carrier)]
            labelled += [(label, carrier.format(text)) for text in chance.sample(fitting, CARRIED)]
    texts = [text for _, text in labelled] + everyday
    x = np.stack([features(text, embedder.embed(text)) for text in texts])
    y = np.array([NEEDS.index(label) for label, _ in labelled] + [0] * len(everyday))
    counts = Counter(label for label, _ in labelled)
    raised = [max(1, LEAST_ROWS / counts[label]) for label, _ in labelled]
    shares = np.array(raised + [EVERYDAY_WEIGHT] * len(everyday), np.float32)
    np.save(WEIGHTS, fit(x, y, shares).astype(np.float16))

    print("Cross-validated:")
    folds, unseen = np.arange(len(x)) % FOLDS, np.zeros((len(x), len(NEEDS)))
    for fold in range(FOLDS):
        kept = folds != fold
        unseen[~kept] = odds(x[~kept], fit(x[kept], y[kept], shares[kept]))
    for at, need in enumerate(NEEDS[2:], 2):
        bar = WORTH_ASKING.get(need, LIKELY)
        found = unseen[:written][y[:written] == at, at] >= bar
        sure = unseen[:, at] >= SURE
        right, wrong = (sure[:written] & (y[:written] == at)).sum(), (sure & (y != at)).sum()
        print(f"{need}: of {len(found)}, {found.sum()} found, {right} surely; {wrong} wrongly sure")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
