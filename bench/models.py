"""Time three pretrained models end to end, before and after `patch`, and print a Markdown table."""

import argparse
import copy
import platform
import statistics
import time
from collections.abc import Callable
from typing import Any

import torch
import transformers
from cpu.host import cpu_name
from transformers import AutoModel, AutoModelForCausalLM

import tilerow as tr
import tilerow.torch

Task = Callable[[Any], object]


def tokens(batch: int, length: int) -> torch.Tensor:
    return torch.randint(100, 20_000, (batch, length), generator=torch.Generator().manual_seed(0))


def forward(batch: int, length: int) -> tuple[str, Task]:
    ids = tokens(batch, length)
    return f"forward, {batch} x {length} tokens", torch.inference_mode()(lambda model: model(ids))


def generate(count: int) -> tuple[str, Task]:
    ids = tokens(1, 16)

    @torch.inference_mode()
    def task(model: Any) -> object:
        return model.generate(
            ids,
            attention_mask=torch.ones_like(ids),
            min_new_tokens=count,
            max_new_tokens=count,
            do_sample=False,
            pad_token_id=0,
        )

    return f"generate {count} tokens", task


def train(batch: int, length: int) -> tuple[str, Task]:
    """Forward, loss and backward. There is no dropout and no update, so every turn is the same."""
    ids = tokens(batch, length)

    def task(model: Any) -> None:
        if model.can_generate():
            loss = model(ids, labels=ids).loss
        else:  # an encoder, which learns to tell the batch's sentences apart
            embeddings = model(ids).last_hidden_state.mean(1)
            loss = torch.nn.functional.cross_entropy(embeddings @ embeddings.T, torch.arange(batch))
        loss.backward()
        model.zero_grad()

    return f"training step, {batch} x {length} tokens", task


DECODER_TASKS = [forward(1, 128), generate(16), train(1, 128)]
ENCODER_TASKS = [forward(1, 16), forward(8, 128), train(8, 128)]
MODELS: list[tuple[str, Any, list[tuple[str, Task]]]] = [
    ("distilbert/distilgpt2", AutoModelForCausalLM, DECODER_TASKS),
    ("sentence-transformers/all-MiniLM-L6-v2", AutoModel, ENCODER_TASKS),
    ("HuggingFaceTB/SmolLM2-135M-Instruct", AutoModelForCausalLM, DECODER_TASKS),
]


def milliseconds(task: Task, model: Any) -> float:
    start = time.perf_counter()
    task(model)
    return (time.perf_counter() - start) * 1e3


def median_times(task: Task, models: tuple[Any, Any], rounds: int) -> list[float]:
    """The models take turns, and turns at going first, so that drift touches both alike."""
    for model in models:
        task(model)
    times: list[list[float]] = [[], []]
    for turn in range(rounds):
        for index in (turn % 2, 1 - turn % 2):
            times[index].append(milliseconds(task, models[index]))
    return [statistics.median(each) for each in times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15, help="timed runs of each model and task")
    parser.add_argument("--threads", type=int, default=tr.get_num_threads())
    parser.add_argument(
        "--only", choices=["forward", "generate", "training"], default="", help="one kind of task"
    )
    options = parser.parse_args()
    if min(options.rounds, options.threads) < 1:
        parser.error("--rounds and --threads must be at least 1")
    torch.set_num_threads(options.threads)
    tr.set_num_threads(options.threads)

    print("| model | norms swapped | task | before (ms) | after (ms) | change |")
    print("|---|--:|---|--:|--:|--:|")
    for name, loader, tasks in MODELS:
        original = loader.from_pretrained(name, dtype=torch.float32)
        # The two share their weights, so that neither gains from where its memory lies.
        patched = copy.deepcopy(original, {id(each): each for each in original.parameters()})
        count = len(tilerow.torch.patch(patched).swapped)
        for label, task in tasks:
            if not label.startswith(options.only):
                continue
            before, after = median_times(task, (original, patched), options.rounds)
            figures = f"{before:.1f} | {after:.1f} | {after / before - 1:+.1%}"
            print(f"| {name} | {count} | {label} | {figures} |", flush=True)
    print(
        f"\n{cpu_name()}, threads: {options.threads}; f32; medians of {options.rounds} interleaved "
        f"runs. tilerow {tr.__version__}, PyTorch {torch.__version__}, "
        f"transformers {transformers.__version__}, Python {platform.python_version()}."
    )


if __name__ == "__main__":
    main()
