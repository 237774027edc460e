using System.Text;

namespace NVMathNet.Sparse;

/// <summary>
/// A segmented reduction written in CUDA C++, with the buffers that it works on. The source defines four device
/// functions on a plain type of its own choosing, here <c>float</c>. <c>fetch</c> and <c>keep</c> end with a
/// pointer for each buffer, in the order they were added, and must stay within those.
/// <code>
/// __device__ float identity() { return 0; }
/// __device__ float fetch(int segment, int local, int global, const float* in, float* out) { return in[global]; }
/// __device__ float reduce(float a, float b) { return a + b; }
/// __device__ void keep(int segment, float result, const float* in, float* out) { out[segment] = result; }
/// </code>
/// </summary>
public sealed class CudaFunctions
{
    private readonly byte[] _source;
    private readonly Argument[] _buffers;

    /// <summary>Creates functions with no buffers yet. A source is compiled once, when it is first used.</summary>
    /// <param name="source">The CUDA C++.</param>
    public CudaFunctions(string source)
    {
        ArgumentNullException.ThrowIfNull(source);
        _source = Encoding.UTF8.GetBytes(source + '\0');
        _buffers = [];
    }

    private CudaFunctions(CudaFunctions earlier, Argument added)
    {
        _source = earlier._source;
        _buffers = [.. earlier._buffers, added];
    }

    private delegate Lease Leaser();

    /// <summary>These functions with one more buffer, which they only read. There may be ten in all.</summary>
    /// <typeparam name="T">The element type. One that matrices cannot hold, other than int and long, arrives as
    /// bytes.</typeparam>
    /// <param name="buffer">Passed as a <c>const</c> pointer.</param>
    public CudaFunctions Input<T>(DeviceBuffer<T> buffer)
        where T : unmanaged, INumberBase<T> => With(buffer, written: false);

    /// <summary>These functions with one more buffer, which they may write.</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="buffer">It overlaps no input.</param>
    public CudaFunctions Output<T>(DeviceBuffer<T> buffer)
        where T : unmanaged, INumberBase<T> => With(buffer, written: true);

    internal void Run(AshlarLightKernel kernel, nint offsets, long begin, long end, nint stream) =>
        Run(kernel, offsets, begin, end, stream, new AshlarKernelBuffer[_buffers.Length], 0);

    private CudaFunctions With<T>(DeviceBuffer<T> buffer, bool written)
        where T : unmanaged, INumberBase<T>
    {
        ArgumentNullException.ThrowIfNull(buffer);
        return new(this, new Argument(() => DeviceBuffer<T>.Lease(buffer), written));
    }

    /// <summary>Each level of recursion holds the lease of one buffer.</summary>
    private unsafe void Run(
        AshlarLightKernel kernel,
        nint offsets,
        long begin,
        long end,
        nint stream,
        AshlarKernelBuffer[] leased,
        int count)
    {
        if (count < leased.Length)
        {
            using Lease next = _buffers[count].Lease();
            leased[count] = new() { buffer = next, written = _buffers[count].Written ? 1 : 0 };
            Run(kernel, offsets, begin, end, stream, leased, count + 1);
            return;
        }

        fixed (void* source = _source, buffers = leased)
        {
            Errors.Check(
                ashlar_reduce_segments_cuda(kernel, offsets, begin, end, (nint)source, (nint)buffers, count, stream));
        }
    }

    private readonly record struct Argument(Leaser Lease, bool Written);
}
