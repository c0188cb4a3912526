"""Fine-tune a language model twice, plain and patched, and compare loss, memory and time.

Each model trains in a process of its own, whose memory Linux measures. The two take turns at their
steps, so that a change in the machine's speed touches both alike. A peak is the most resident
memory that a process has had above its weights, gradients and optimizer.
"""

import argparse
import ctypes
import json
import multiprocessing
import re
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import tilerow.torch

MANUAL = Path(__file__).resolve().parents[1] / "docs"
PAGES = ("accuracy", "architecture", "c", "command-line", "language", "python", "tensix")
LEARNING_RATE = 5e-5


def process_mebibytes(field: str) -> float:
    [kibibytes] = re.findall(rf"{field}:\s+(\d+) kB", Path("/proc/self/status").read_text())
    return int(kibibytes) / 1024


class Run:
    def __init__(self, name: str, is_patched: bool) -> None:
        torch.manual_seed(0)
        self.model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).train()
        if is_patched:
            print(tilerow.torch.patch(self.model, mlp=True, loss=True), flush=True)
        self.optimizer = torch.optim.AdamW(self.model.parameters(), LEARNING_RATE, fused=True)
        self.resting_memory: float | None = None

    def step(self, tokens: list[int]) -> dict[str, float]:
        start = time.perf_counter()
        self.optimizer.zero_grad()
        batch = torch.tensor([tokens])
        loss = self.model(batch, labels=batch, use_cache=False).loss
        loss.backward()
        self.optimizer.step()
        seconds = time.perf_counter() - start
        if self.resting_memory is None:
            # Weights, gradients and optimizer now exist. Give back all else, and restart the peak.
            ctypes.CDLL(None).malloc_trim(0)
            Path("/proc/self/clear_refs").write_text("5")
            self.resting_memory = process_mebibytes("VmRSS")
        peak = process_mebibytes("VmHWM") - self.resting_memory
        return {"loss": loss.item(), "seconds": seconds, "peak": peak}


runs: list[Run] = []  # a worker process's only one


def start_run(name: str, is_patched: bool) -> None:
    runs.append(Run(name, is_patched))


def take_step(tokens: list[int]) -> dict[str, float]:
    return runs[0].step(tokens)


def batches(name: str, steps: int, length: int) -> list[list[int]]:
    """Pieces of tilerow's manual, in a fixed random order."""
    text = "\n".join((MANUAL / f"{page}.md").read_text() for page in PAGES)
    tokens = AutoTokenizer.from_pretrained(name)(text, verbose=False).input_ids
    pieces = torch.tensor(tokens).unfold(0, length, length)
    order = torch.randperm(len(pieces), generator=torch.Generator().manual_seed(0))
    return [pieces[order[step % len(order)]].tolist() for step in range(steps)]


def train_both(name: str, steps: int, length: int) -> dict[str, list[dict[str, float]]]:
    spawn = multiprocessing.get_context("spawn")
    history: dict[str, list[dict[str, float]]] = {"plain": [], "patched": []}
    with (
        ProcessPoolExecutor(1, spawn, start_run, (name, False)) as plain,
        ProcessPoolExecutor(1, spawn, start_run, (name, True)) as patched,
    ):
        turns = [("plain", plain), ("patched", patched)]
        for step, tokens in enumerate(batches(name, steps, length), 1):
            for kind, worker in turns:
                history[kind].append(worker.submit(take_step, tokens).result())
            turns.reverse()
            for kind, (*_, last) in history.items():
                figures = "loss {loss:.6f}, {seconds:.1f} s, peak {peak:.0f} MiB".format(**last)
                print(f"step {step:2}, {kind + ':':8} {figures}", flush=True)
    return history


def summary(steps: list[dict[str, float]]) -> dict[str, Any]:
    """The first step makes the optimizer's state and loads kernels, so only its loss counts."""
    return {
        "losses": [step["loss"] for step in steps],
        "seconds": statistics.median(step["seconds"] for step in steps[1:]),
        "peak": steps[-1]["peak"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--tokens", type=int, default=1024, help="in each step")
    parser.add_argument("--json", type=Path, help="also write the figures to this file")
    options = parser.parse_args()
    if min(options.steps, options.tokens) < 2:
        parser.error("--steps and --tokens must be at least 2")

    history = train_both(options.model, options.steps, options.tokens)
    results = {kind: summary(steps) for kind, steps in history.items()}
    for kind, each in results.items():
        print(f"{kind}: {each['seconds']:.2f} s a step, peak {each['peak']:.0f} MiB")
    pairs = zip(results["plain"]["losses"], results["patched"]["losses"], strict=True)
    print(f"the losses differ by at most {max(abs(a - b) for a, b in pairs):.1e}")
    if options.json:
        settings = {"model": options.model, "tokens": options.tokens}
        options.json.write_text(
            json.dumps(settings | {"threads": torch.get_num_threads()} | results)
        )


if __name__ == "__main__":
    main()
