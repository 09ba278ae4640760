"""Times a request's pixels to its chunk, for stock transformers with a plain expert and for ours, on the same weights.

With a GPU it runs xr2-5b in bfloat16. Without one it runs three smaller sizes on one thread, and the first run spends
some minutes compiling. `ratios` are for a batch of 1.
"""

import time
from dataclasses import replace
from typing import Any

from support.command import run_benchmark  # isort: skip (it sets the threads before NumPy loads)

import numpy as np
import torch

from support.model_sizes import PROMPT, distance, least_effect, random_model, random_request
from support.stock_model import StockPolicy
from x2w_policy_server.serving.settings import Execution
from x2w_policy_server.xr2_policy import XR2Policy

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
DTYPE, ROUNDING = (torch.bfloat16, 0.25) if DEVICE.type == "cuda" else (torch.float32, 0.001)
"""The second is the difference that is allowed, as a share of what other images or another prompt would make."""
MIN_TURNS = 5


def compare(size: str, seconds: float) -> list[dict[str, Any]]:
    stock, model = StockPolicy(random_model(size), DEVICE, DTYPE), random_model(size)
    parameters = sum(weight.numel() for weight in model.parameters())
    began = time.perf_counter()
    ours = XR2Policy(model, Execution(), DEVICE)
    print(f"{size}: {parameters / 1e6:.1f}M parameters, ready in {time.perf_counter() - began:.0f} s", flush=True)
    rows, effect = [], least_effect(ours, random_request(ours.contract, 0))
    for batch in range(1, 9):
        times_ms, errors = {"stock": [], "ours": [], "ours_new_prompt": []}, []
        ends_at = time.perf_counter() + seconds * (4 if batch == 1 else 1)
        while len(errors) <= MIN_TURNS or time.perf_counter() < ends_at:
            requests = [random_request(ours.contract, 8 * len(errors) + row) for row in range(batch)]
            renamed = [
                replace(requests[0], prompt=f"{PROMPT[: 25 + len(errors) % 13]}{batch}{len(errors):04}"),
                *requests[1:],
            ]
            chunks = []
            for side, policy, given in zip(times_ms, (stock, ours, ours), (requests, requests, renamed), strict=True):
                began = time.perf_counter()
                chunks.append(np.array(policy.infer_batch(given)))
                times_ms[side].append(1000 * (time.perf_counter() - began))
            errors.append(distance(chunks[0], chunks[1]))
        medians = {f"{side}_ms": float(np.median(each[1:])) for side, each in times_ms.items()}
        rows.append(
            {"size": size, "parameters": parameters, "batch": batch, "error": max(errors), "effect": effect} | medians
        )
        print(
            f"  batch {batch}",
            *(f"{key} {value:.1f}" for key, value in medians.items()),
            f"error {max(errors):.1g} of {effect:.1g}",
        )
    return rows


def measure(quick: bool) -> dict[str, Any]:
    torch.set_num_threads(1)
    sizes = ["xr2-5b"] if DEVICE.type == "cuda" else ["xr2-small"] if quick else ["xr2-small", "medium", "large"]
    rows = [row for size in sizes for row in compare(size, 0.5 if quick else 2.0)]
    ratios = {f"transformers, {row['size']}": row["stock_ms"] / row["ours_ms"] for row in rows if row["batch"] == 1}
    print(ratios)
    device = torch.cuda.get_device_name() if DEVICE.type == "cuda" else "cpu"
    return {"ratios": ratios, "device": device, "rows": rows}


if __name__ == "__main__":
    for row in run_benchmark(__doc__, measure)["rows"]:
        if not row["error"] <= ROUNDING * row["effect"]:
            raise SystemExit(f"the chunks differ by more than rounding: {row}")
