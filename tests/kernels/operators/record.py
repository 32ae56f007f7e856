"""Prints tests/data/operators.txt: what DeePMD-kit's own operators give on seeded random arguments.

Run it with a Python that has DeePMD-kit 3.2.0 and PyTorch. Each case is a line `case OPERATOR TYPE SORTED`
and then one line for each tensor: its name, rank, shape and values.
"""

import deepmd.pt.cxx_op  # noqa: F401  (registers the operators)
import torch

ATOMS, SLOTS, CHANNELS = 2, 6, 3


def coarse_random(*shape, dtype):
    """Multiples of 1/64 in -1 .. 1, which print briefly and are the same in both precisions."""
    return (torch.randint(-64, 65, shape) / 64).to(dtype)


def arguments(op, dtype, is_sorted):
    angular = op.startswith("se_t")
    info = torch.tensor([-1, 1, 2, 0.2, 0.5, -1], dtype=dtype)
    table = coarse_random(14 if angular else 12, 6 * CHANNELS, dtype=dtype)
    # Beyond both ends, on them and on the joints, and inside each run of rows.
    x = [-2.5, -2, -1.75, -1, -0.53125, 0.09375, 1, 1.625, 2, 2.75, 0.96875, -1.125]
    x = torch.tensor(x, dtype=dtype).reshape(ATOMS, SLOTS)
    if op == "se_r":
        return table, info, {"em": x}
    if angular:
        return table, info, {"em_x": x.reshape(-1, 1), "em": x.reshape(ATOMS, 2, 3).clone()}
    inputs = {"em_x": x.reshape(-1, 1), "em": coarse_random(ATOMS, SLOTS, 4, dtype=dtype)}
    if op == "se_atten":
        inputs["two_embed"] = coarse_random(ATOMS * SLOTS, CHANNELS, dtype=dtype)
    if is_sorted:  # the last atom ends in three slots of padding
        inputs["em"][-1, -3, 1:] = 0
        for tensor in inputs.values():
            rows = tensor.view(ATOMS * SLOTS, -1)
            rows[-2:] = rows[-3]
    return table, info, inputs


def show(name, tensor):
    digits = 17 if tensor.dtype == torch.float64 else 9
    print(name, tensor.dim(), *tensor.shape, *(f"{value:.{digits}g}" for value in tensor.flatten().tolist()))


def record(op, dtype, is_sorted):
    table, info, inputs = arguments(op, dtype, is_sorted)
    inputs = {name: tensor.clone().requires_grad_() for name, tensor in inputs.items()}
    flags = [is_sorted] if op == "se_atten" else []
    function = getattr(torch.ops.deepmd, f"tabulate_fusion_{op}")
    descriptor = function(table, info, *inputs.values(), CHANNELS, *flags)[0]
    dy = coarse_random(*descriptor.shape, dtype=dtype).requires_grad_()
    varied = {name: tensor for name, tensor in inputs.items() if (op, name) != ("se_t_tebd", "em")}
    gradients = torch.autograd.grad(descriptor, list(varied.values()), dy, create_graph=True)
    cotangents = [coarse_random(*tensor.shape, dtype=dtype) for tensor in gradients]
    (dz_dy,) = torch.autograd.grad(gradients, dy, cotangents)

    print("case", op, str(dtype).removeprefix("torch."), int(is_sorted))
    tensors = {
        "table": table,
        "table_info": info,
        **inputs,
        "descriptor": descriptor,
        "dy": dy,
        "dz_dy": dz_dy,
    }
    for name, gradient, cotangent in zip(varied, gradients, cotangents, strict=True):
        tensors |= {f"gradients.{name}": gradient, f"cotangents.{name}": cotangent}
    for name, tensor in tensors.items():
        show(name, tensor)


if __name__ == "__main__":
    torch.manual_seed(1)
    for dtype in (torch.float32, torch.float64):
        for op in ("se_a", "se_atten", "se_t", "se_t_tebd", "se_r"):
            record(op, dtype, False)
        for op in ("se_a", "se_atten"):
            record(op, dtype, True)
