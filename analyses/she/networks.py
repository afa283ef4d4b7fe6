"""Ordered backbones. Item vectors stay frozen, and only how a history is combined is learned."""

import copy
import math

import numpy as np
import torch
from torch import Tensor, nn

from ...core.arrays import Bools, Floats, Ints
from .sequence import Training

#: Cosines are multiplied by this at first, which is about what a softmax over a slate fits.
_SHARPNESS = 5.0


class Backbone(nn.Module):
    """A user's vector is the mean of their items, plus a correction read from the state after the last event.

    The correction starts at zero, so the network starts as mean-pool. Without that, a thousand windows are too few
    to learn text matching again, and any text feature would seem to add to an ordered model.
    """

    def __init__(self, dimensions: int, hidden: int, dropout: float, steps: int) -> None:
        super().__init__()
        self.read, self.write = nn.Linear(dimensions, hidden, bias=False), nn.Linear(hidden, dimensions)
        self.drop, self.sharpness = nn.Dropout(dropout), nn.Parameter(torch.tensor(_SHARPNESS).log())
        for part in self.write.parameters():
            nn.init.zeros_(part)

    def states(self, events: Tensor, lengths: Tensor) -> Tensor:
        """(windows, steps, hidden), where no state depends on a later step."""
        raise NotImplementedError

    def forward(self, vectors: Tensor, history: Tensor, slate: Tensor) -> tuple[Tensor, Tensor]:
        """Scores (windows, c) and states (windows, hidden). Padding is -1, so `vectors` ends in a row of zeros."""
        lengths = (history >= 0).sum(dim=1)
        items = vectors[history[:, : int(lengths.max())]]
        events = self.read(items) * vectors.shape[1] ** 0.5  # unit vectors have entries of about the inverse of this
        state = self.states(self.drop(events), lengths)[torch.arange(len(history)), lengths - 1]
        user = self.sharpness.exp() * nn.functional.normalize(items.sum(dim=1)) + self.write(self.drop(state))
        return (vectors[slate] @ user[..., None])[..., 0], state


class GRU(Backbone):
    """After Hidasi et al., ICLR 2016."""

    def __init__(self, dimensions: int, hidden: int, dropout: float, steps: int) -> None:
        super().__init__(dimensions, hidden, dropout, steps)
        self.cell = nn.GRU(hidden, hidden, batch_first=True)

    def states(self, events: Tensor, lengths: Tensor) -> Tensor:
        states: Tensor = self.cell(events)[0]
        return states


class SASRec(Backbone):
    """One block of causal self-attention, with positions counted from the end. After Kang and McAuley, ICDM 2018."""

    def __init__(self, dimensions: int, hidden: int, dropout: float, steps: int) -> None:
        super().__init__(dimensions, hidden, dropout, steps)
        self.position = nn.Embedding(steps, hidden)
        nn.init.normal_(self.position.weight, std=0.1)
        heads = 1 if hidden % 2 else 2
        self.block = nn.TransformerEncoderLayer(hidden, heads, hidden, 0.0, batch_first=True, norm_first=True)

    def states(self, events: Tensor, lengths: Tensor) -> Tensor:
        back = (lengths[:, None] - 1 - torch.arange(events.shape[1])).clamp(min=0)
        later = nn.Transformer.generate_square_subsequent_mask(events.shape[1])
        states: Tensor = self.block(events + self.position(back), src_mask=later, is_causal=True)
        return states


class Trainer:
    """Holds `vectors` (items, d), `history` (n, h), `slate` and `chosen` (n, c), and works on rows of them."""

    BATCH = 128

    def __init__(self, vectors: Floats, history: Ints, slate: Ints, chosen: Bools) -> None:
        self._vectors = torch.tensor(np.vstack([vectors, np.zeros(vectors.shape[1])]), dtype=torch.float32)
        self._history, self._slate = torch.tensor(history), torch.tensor(slate)
        self._wanted = torch.tensor(chosen / chosen.sum(axis=1, keepdims=True), dtype=torch.float32)

    def _run(self, network: Backbone, rows: Tensor) -> tuple[Tensor, Tensor]:
        scores, state = network(self._vectors, self._history[rows], self._slate[rows])
        return scores.masked_fill(self._slate[rows] < 0, -1e9), state

    def predict(self, network: Backbone, rows: Ints) -> tuple[Tensor, Tensor]:
        with torch.no_grad():
            parts = [self._run(network.eval(), batch) for batch in torch.split(torch.tensor(rows), self.BATCH)]
        return torch.cat([scores for scores, _ in parts]), torch.cat([state for _, state in parts])

    def fit(self, kind: str, training: Training, train: Ints, check: Ints, seed: int) -> Backbone:
        """Learns to pick out the chosen candidates, and stops at the first epoch that does no better on `check`."""
        loss = nn.functional.cross_entropy
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            shape = self._vectors.shape[1], training.hidden, training.dropout, self._history.shape[1]
            make, rate = {"GRU": (GRU, training.learning_rate), "SASRec": (SASRec, training.sasrec_learning_rate)}[kind]
            network = best = make(*shape)
            optimiser = torch.optim.Adam(network.parameters(), rate, weight_decay=training.weight_decay)
            least = math.inf
            for _ in range(training.epochs):
                for rows in torch.split(torch.tensor(train)[torch.randperm(len(train))], self.BATCH):
                    optimiser.zero_grad()
                    torch.autograd.backward(loss(self._run(network.train(), rows)[0], self._wanted[rows]))
                    optimiser.step()
                if (found := float(loss(self.predict(network, check)[0], self._wanted[torch.tensor(check)]))) >= least:
                    break
                best, least = copy.deepcopy(network), found
        return best
