"""Ordered backbones. Item vectors stay frozen, and only how a history is combined is learned."""

import copy
import math

import numpy as np
import torch
from torch import Tensor, nn

from ...core.arrays import Bools, Floats, Ints
from ...core.windows import PADDING
from .training import Training

#: Cosines are multiplied by this at first, which is about what a softmax over a slate fits.
_SHARPNESS = 5.0
_BATCH = 128
#: The score of a slate's padding, which a softmax turns into zero.
_NEVER = -1e9


class Backbone(nn.Module):
    """A user's vector is the mean of their items, plus a correction read from the state after the last event.

    The correction starts at zero, so the network starts as mean-pool. Without that, a thousand windows are too few
    to learn text matching again, and any text feature would seem to add to an ordered model.
    """

    learning_rate: float

    def __init__(self, dimensions: int, longest_history: int, training: Training) -> None:
        super().__init__()
        self.read = nn.Linear(dimensions, training.hidden, bias=False)
        self.write = nn.Linear(training.hidden, dimensions)
        self.drop = nn.Dropout(training.dropout)
        self.log_sharpness = nn.Parameter(torch.tensor(_SHARPNESS).log())
        for parameter in self.write.parameters():
            nn.init.zeros_(parameter)

    def states(self, events: Tensor, lengths: Tensor) -> Tensor:
        """Return (windows, steps, hidden) states from `events` of that shape. None depends on a later step."""
        raise NotImplementedError

    def forward(self, vectors: Tensor, history: Tensor, slate: Tensor) -> tuple[Tensor, Tensor]:
        """Return scores (windows, c) and last states (windows, hidden).

        Padding is -1, so `vectors` (items + 1, d) must end in a row of zeros.
        """
        lengths = (history != PADDING).sum(dim=1)
        items = vectors[history[:, : int(lengths.max())]]
        events = self.read(items) * vectors.shape[1] ** 0.5  # unit vectors have entries of about the inverse of this
        states = self.states(self.drop(events), lengths)
        last_state = states[torch.arange(len(history)), lengths - 1]
        pooled = self.log_sharpness.exp() * nn.functional.normalize(items.sum(dim=1))
        user = pooled + self.write(self.drop(last_state))
        scores = (vectors[slate] @ user[..., None])[..., 0]
        return scores, last_state


class GRU(Backbone):
    """A recurrent network, after Hidasi et al., ICLR 2016."""

    def __init__(self, dimensions: int, longest_history: int, training: Training) -> None:
        super().__init__(dimensions, longest_history, training)
        self.learning_rate = training.learning_rate
        self.cell = nn.GRU(training.hidden, training.hidden, batch_first=True)

    def states(self, events: Tensor, lengths: Tensor) -> Tensor:
        states: Tensor = self.cell(events)[0]
        return states


class SASRec(Backbone):
    """One block of causal self-attention, with positions counted from the end. After Kang and McAuley, ICDM 2018."""

    def __init__(self, dimensions: int, longest_history: int, training: Training) -> None:
        super().__init__(dimensions, longest_history, training)
        self.learning_rate = training.sasrec_learning_rate
        self.position = nn.Embedding(longest_history, training.hidden)
        nn.init.normal_(self.position.weight, std=0.1)
        self.block = nn.TransformerEncoderLayer(
            d_model=training.hidden,
            nhead=2 if training.hidden % 2 == 0 else 1,
            dim_feedforward=training.hidden,
            dropout=0.0,
            batch_first=True,
            norm_first=True,
        )

    def states(self, events: Tensor, lengths: Tensor) -> Tensor:
        steps = events.shape[1]
        from_end = (lengths[:, None] - 1 - torch.arange(steps)).clamp(min=0)
        hide_later = nn.Transformer.generate_square_subsequent_mask(steps)
        states: Tensor = self.block(events + self.position(from_end), src_mask=hide_later, is_causal=True)
        return states


BACKBONES: dict[str, type[Backbone]] = {"GRU": GRU, "SASRec": SASRec}


class Trainer:
    """Holds `vectors` (items, d), `history` (n, h), `slate` and `chosen` (n, c), and works on rows of them."""

    def __init__(self, vectors: Floats, history: Ints, slate: Ints, chosen: Bools) -> None:
        for_padding = np.zeros(vectors.shape[1])
        self._vectors = torch.tensor(np.vstack([vectors, for_padding]), dtype=torch.float32)
        self._history = torch.tensor(history)
        self._slate = torch.tensor(slate)
        self._targets = torch.tensor(chosen / chosen.sum(axis=1, keepdims=True), dtype=torch.float32)

    def predict(self, network: Backbone, rows: Ints) -> tuple[Tensor, Tensor]:
        """Return these windows' scores (rows, c) and states (rows, hidden)."""
        network.eval()
        with torch.no_grad():
            parts = [self._forward(network, batch) for batch in torch.split(torch.tensor(rows), _BATCH)]
        return torch.cat([scores for scores, _ in parts]), torch.cat([states for _, states in parts])

    def fit(self, kind: str, training: Training, train: Ints, check: Ints, seed: int) -> Backbone:
        """Return a network that has learned to pick out the chosen candidates of the `train` rows.

        It stops at the first epoch that does no better on the `check` rows, and returns the one before.
        """
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            network = BACKBONES[kind](self._vectors.shape[1], self._history.shape[1], training)
            optimiser = torch.optim.Adam(
                network.parameters(), network.learning_rate, weight_decay=training.weight_decay
            )
            best = network
            least_loss = math.inf
            for _epoch in range(training.epochs):
                self._train_one_epoch(network, optimiser, torch.tensor(train))
                scores, _ = self.predict(network, check)
                loss = float(self._loss(scores, torch.tensor(check)))
                if loss >= least_loss:
                    break
                best = copy.deepcopy(network)
                least_loss = loss
        return best

    def _forward(self, network: Backbone, rows: Tensor) -> tuple[Tensor, Tensor]:
        scores, states = network(self._vectors, self._history[rows], self._slate[rows])
        return scores.masked_fill(self._slate[rows] == PADDING, _NEVER), states

    def _loss(self, scores: Tensor, rows: Tensor) -> Tensor:
        return nn.functional.cross_entropy(scores, self._targets[rows])

    def _train_one_epoch(self, network: Backbone, optimiser: torch.optim.Optimizer, rows: Tensor) -> None:
        network.train()
        for batch in torch.split(rows[torch.randperm(len(rows))], _BATCH):
            optimiser.zero_grad()
            scores, _ = self._forward(network, batch)
            torch.autograd.backward(self._loss(scores, batch))
            optimiser.step()
