import numpy as np
import pytest
import torch

from captioner_svc.captions.consensus import Consensus
from captioner_svc.captions.decoders import BOUNDARY, UNKNOWN, build_decoder
from captioner_svc.captions.drafting import Drafter
from skycaption.model.config import DecoderConfig
from skycaption.model.fitting import Schedule, fit, seeded
from skycaption.model.linalg import unit
from skycaption.text.phrases import details_of

VOCABULARY = 9


@pytest.mark.parametrize("architecture", ["transformer", "merge-lstm"])
def test_drafts_with_a_shared_cache_equal_drafts_that_reread_each_sentence(architecture):
    config = DecoderConfig(architecture=architecture, width=16, max_words=7, drafts=6)
    with seeded(0) as rng:
        vectors = unit(rng.normal(size=(5, 12)))
        decoder = build_decoder(config, 12, VOCABULARY)
    decoder.adapt_to(torch.from_numpy(vectors))
    drafts = Drafter(decoder, config, VOCABULARY, torch.device("cpu")).draft(torch.from_numpy(vectors))

    noise = config.temperature * np.random.RandomState(0).gumbel(size=(7, 6, VOCABULARY))
    for picture, draft in np.ndindex(5, 6):
        tokens = [BOUNDARY]
        for step in range(7):
            logits, _ = decoder.read(torch.tensor([tokens]), decoder.start(torch.from_numpy(vectors[[picture]])))
            scores = logits[0, -1].detach().numpy() + noise[step, draft] * (draft > 0)
            scores[[UNKNOWN] if step else [UNKNOWN, BOUNDARY]] = -np.inf
            tokens.append(BOUNDARY if step and tokens[-1] == BOUNDARY else int(scores.argmax()))
        assert drafts[picture, draft].tolist() == tokens[1:]


def test_consensus_prefers_the_draft_that_shares_most_and_ignores_other_pictures():
    drafts = np.array(
        [
            [[2, 3, 4, 7, 0], [2, 3, 4, 5, 0], [8, 3, 4, 5, 0], [9, 10, 0, 0, 0]],
            [[9, 10, 0, 0, 0], [9, 10, 0, 0, 0], [9, 10, 0, 0, 0], [2, 3, 4, 7, 0]],
        ]
    )
    consensus = Consensus.learn(drafts[0], np.arange(4))
    scores = consensus.scores(torch.tensor(drafts)).numpy()
    assert scores[0].argmax() == 1
    assert scores[0, 3] == pytest.approx(0)
    assert scores[0] == pytest.approx(consensus.scores(torch.tensor(drafts[:1]))[0].numpy())


@pytest.mark.parametrize(
    ("caption", "phrases"),
    [
        ("two large green tennis courts stand in a row", {"two tennis courts", "green tennis courts"}),
        ("many trees are around a pond", {"trees around pond"}),
        ("a house with a grey roof is next to the road", {"gray roof", "roof next to road"}),
        ("one of the lakes is green", set()),
    ],
)
def test_counts_colours_and_relations_are_picked_out(caption, phrases):
    assert {detail.phrase for detail in details_of(tuple(caption.split()))} == phrases


def test_training_stops_when_validation_loss_rises_and_keeps_the_best_weights():
    network, losses, weights = torch.nn.Linear(1, 1), iter([3.0, 1.0, 2.0, 2.5, 0.0]), []

    def validation_loss():
        weights.append(network.bias.item())
        return next(losses)

    schedule = Schedule(epochs=20, learning_rate=0.1, batch_size=1, min_steps=0, patience=2)
    best = fit(network, lambda: [0], lambda _: network.bias.sum(), validation_loss, schedule, lambda *_: None)
    assert (best, len(set(weights)), network.bias.item()) == (1.0, 4, weights[1])
