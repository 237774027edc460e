#!/usr/bin/env python3
"""Shares memory and a stream with PyTorch and CuPy through the C ABI, and runs a plan in PyTorch's graph.

usage: neighbours.py path/to/libashlar.so
"""

import ctypes
import sys
from ctypes import byref, c_char_p, c_double, c_int32, c_int64, c_void_p

import cupy
import torch

F64, I32, GPU = 2, 7, 0
SIZE = 3000

library = ctypes.CDLL(sys.argv[1])


class Scalar(ctypes.Structure):
    _fields_ = (("re", c_double), ("im", c_double))


def call(name, *arguments):
    if getattr(library, f"ashlar_{name}")(*arguments) != 0:
        message = c_char_p()
        library.ashlar_last_error(byref(message), None, None)
        raise RuntimeError(f"{name}: {message.value.decode()}")


def create(name, *arguments):
    handle = c_void_p()
    call(name, *arguments, byref(handle))
    return handle


def wrap(tensor):
    element = F64 if tensor.dtype == torch.float64 else I32
    return create("buffer_wrap", c_int32(GPU), c_int32(element), c_void_p(tensor.data_ptr()), c_int64(tensor.numel()))


def whole_numbers(*shape):
    return torch.randint(-3, 4, shape, device="cuda").double()


def main():
    torch.manual_seed(1)
    dense = whole_numbers(SIZE, SIZE) * (torch.rand(SIZE, SIZE, device="cuda") < 0.01)
    sparse = dense.to_sparse_csr()
    arrays = [sparse.crow_indices().int(), sparse.col_indices().int(), sparse.values()]
    x, y, stream = whole_numbers(SIZE), whole_numbers(SIZE), torch.cuda.Stream()
    torch.cuda.synchronize()

    sizes = [c_int64(size) for size in (SIZE, SIZE, arrays[2].numel())]
    plan = create("spmv_plan_create", create("csr_create", *sizes, *map(wrap, arrays)), None)
    queue = create("stream_wrap", c_int32(GPU), c_void_p(stream.cuda_stream))
    operands = (wrap(x), wrap(y), Scalar(1, 0), Scalar(0, 0), queue)

    # Nothing but the stream orders these, and PyTorch's first step is slow.
    with torch.cuda.stream(stream):
        torch.cuda._sleep(50_000_000)
        x += 1
        call("spmv_plan_execute", plan, *operands)
        assert torch.equal(y, dense @ x)

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        x += 1
        call("spmv_plan_execute", plan, *operands)
        y *= 2
    for _ in range(3):
        graph.replay()
        assert torch.equal(y, 2 * (dense @ x))

    # The other way round: CuPy works on Ashlar's memory, in Ashlar's stream.
    own_stream = create("stream_default", c_int32(GPU))
    own = create("buffer_create", c_int32(GPU), c_int32(F64), c_int64(SIZE), c_int32(0))
    memory = cupy.cuda.UnownedMemory(create("buffer_expose", own).value, 8 * SIZE, None)
    with cupy.cuda.ExternalStream(create("stream_handle", own_stream).value):
        array = cupy.ndarray(SIZE, cupy.float64, cupy.cuda.MemoryPointer(memory, 0))
        array[:] = cupy.arange(SIZE)
        call("vector_scale", Scalar(2, 0), own, own_stream)
        assert array.sum() == SIZE * (SIZE - 1)
    print("PyTorch and CuPy shared memory, streams and a graph with Ashlar.")


if __name__ == "__main__":
    main()
