using System.Diagnostics.CodeAnalysis;

namespace NVMathNet.Sparse;

/// <summary>
/// Reduces segments with a group of GPU threads on each, after TNL's kernel of the same name. Segment s is the
/// positions from <c>offsets[s]</c> to below <c>offsets[s + 1]</c>; offsets must not be negative or decrease. On the
/// CPU one thread folds a segment, whatever the settings.
/// </summary>
public sealed unsafe class CsrLightKernel
{
    /// <summary>Creates a kernel with the automatic mapping and 32 threads.</summary>
    public CsrLightKernel() => Reset();

    /// <summary>The name of this kind of kernel.</summary>
    public static string KernelType => "Light";

    /// <summary>How <see cref="Init"/> sets the number of threads.</summary>
    public LightThreadsMapping ThreadsMapping
    {
        get => (LightThreadsMapping)Native.threads_mapping;
        set => Accept(Native with { threads_mapping = (int)value });
    }

    /// <summary>
    /// The threads on each segment: a power of two from 1 to 128. Setting it leaves the mapping as it is.
    /// </summary>
    public int ThreadsPerSegment
    {
        get => Native.threads_per_segment;
        set => Accept(Native with { threads_per_segment = value });
    }

    /// <summary>The mapping and the number of threads, for people to read.</summary>
    public string Setup => Describe(Native);

    internal AshlarLightKernel Native { get; private set; }

    /// <summary>
    /// Fits the threads to the segments under an automatic mapping. With no segments it changes nothing.
    /// </summary>
    /// <param name="offsets">n + 1 offsets for n segments.</param>
    public void Init(DeviceBuffer<int> offsets)
    {
        using Lease bounds = DeviceBuffer<int>.Lease(offsets);
        AshlarLightKernel fitted;
        Errors.Check(ashlar_light_kernel_init(Native, bounds, (nint)(&fitted)));
        Native = fitted;
    }

    /// <summary>Restores a new kernel's state.</summary>
    public void Reset()
    {
        AshlarLightKernel fresh;
        Errors.Check(ashlar_light_kernel_default((nint)(&fresh)));
        Native = fresh;
    }

    /// <summary>Queues the reduction of a range of segments with a built-in reduction.</summary>
    /// <typeparam name="T">float, double, <see cref="Half"/>, <see cref="Complex"/>, int or long.</typeparam>
    /// <param name="offsets">n + 1 offsets for n segments.</param>
    /// <param name="begin">The first segment.</param>
    /// <param name="end">The segment after the last.</param>
    /// <param name="values">A value for each position.</param>
    /// <param name="results">Gets each result at its segment's number. It overlaps no input.</param>
    /// <param name="reduction">The reduction.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public void ReduceSegments<T>(
        DeviceBuffer<int> offsets, long begin, long end, DeviceBuffer<T> values, DeviceBuffer<T> results,
        SegmentReduction reduction, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T>
    {
        if (Element<T>.Code == ASHLAR_TYPE_U8)
        {
            throw new NotSupportedException($"There are no built-in reductions on {typeof(T).Name}.");
        }

        using Lease bounds = DeviceBuffer<int>.Lease(offsets), input = DeviceBuffer<T>.Lease(values);
        using Lease output = DeviceBuffer<T>.Lease(results), queue = CudaStream.Lease(stream);
        Errors.Check(ashlar_reduce_segments(Native, bounds, begin, end, input, output, (int)reduction, queue));
    }

    /// <summary>Queues the reduction of every segment with a built-in reduction.</summary>
    /// <typeparam name="T">float, double, <see cref="Half"/>, <see cref="Complex"/>, int or long.</typeparam>
    /// <param name="offsets">n + 1 offsets for n segments.</param>
    /// <param name="values">A value for each position.</param>
    /// <param name="results">Gets each result at its segment's number. It overlaps no input.</param>
    /// <param name="reduction">The reduction.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public void ReduceAllSegments<T>(
        DeviceBuffer<int> offsets, DeviceBuffer<T> values, DeviceBuffer<T> results,
        SegmentReduction reduction, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> =>
        ReduceSegments(offsets, 0, Count(offsets), values, results, reduction, stream);

    /// <summary>
    /// Reduces a range of segments with delegates, on several of the CPU's threads at once, wherever the offsets are.
    /// </summary>
    /// <typeparam name="TValue">A type of at most 64 bytes.</typeparam>
    /// <param name="offsets">n + 1 offsets for n segments.</param>
    /// <param name="begin">The first segment.</param>
    /// <param name="end">The segment after the last.</param>
    /// <param name="fetch">Gets a segment, a position in it and the global position.</param>
    /// <param name="reduction">Associative and commutative.</param>
    /// <param name="keep">Gets each segment's number and result, once.</param>
    /// <param name="identity">The result of an empty segment.</param>
    [SuppressMessage("Performance", "CA1822", Justification = "It belongs with the other overloads.")]
    public void ReduceSegments<TValue>(
        DeviceBuffer<int> offsets, long begin, long end, Func<int, int, int, TValue> fetch,
        Func<TValue, TValue, TValue> reduction, Action<int, TValue> keep, TValue identity)
        where TValue : unmanaged
    {
        using Lease bounds = DeviceBuffer<int>.Lease(offsets);
        new SegmentDelegates<TValue>(fetch, reduction, keep).Run(bounds, begin, end, (nint)(&identity), sizeof(TValue));
    }

    /// <summary>
    /// Reduces every segment with delegates, on several of the CPU's threads at once, wherever the offsets are.
    /// </summary>
    /// <typeparam name="TValue">A type of at most 64 bytes.</typeparam>
    /// <param name="offsets">n + 1 offsets for n segments.</param>
    /// <param name="fetch">Gets a segment, a position in it and the global position.</param>
    /// <param name="reduction">Associative and commutative.</param>
    /// <param name="keep">Gets each segment's number and result, once.</param>
    /// <param name="identity">The result of an empty segment.</param>
    public void ReduceAllSegments<TValue>(
        DeviceBuffer<int> offsets, Func<int, int, int, TValue> fetch,
        Func<TValue, TValue, TValue> reduction, Action<int, TValue> keep, TValue identity)
        where TValue : unmanaged =>
        ReduceSegments(offsets, 0, Count(offsets), fetch, reduction, keep, identity);

    /// <summary>
    /// Queues the reduction of a range of segments with CUDA C++, on the GPU that holds the offsets. It needs NVRTC.
    /// </summary>
    /// <param name="offsets">n + 1 offsets for n segments.</param>
    /// <param name="begin">The first segment.</param>
    /// <param name="end">The segment after the last.</param>
    /// <param name="functions">The fetch, reduction, keep and identity, with their buffers.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <exception cref="ArgumentException">The source does not compile; the message holds the compiler's
    /// log.</exception>
    /// <exception cref="NotSupportedException">The offsets are on the CPU.</exception>
    public void ReduceSegments(
        DeviceBuffer<int> offsets, long begin, long end, CudaFunctions functions, CudaStream? stream = null)
    {
        ArgumentNullException.ThrowIfNull(functions);
        using Lease bounds = DeviceBuffer<int>.Lease(offsets), queue = CudaStream.Lease(stream);
        functions.Run(Native, bounds, begin, end, queue);
    }

    /// <summary>
    /// Queues the reduction of every segment with CUDA C++, on the GPU that holds the offsets. It needs NVRTC.
    /// </summary>
    /// <param name="offsets">n + 1 offsets for n segments.</param>
    /// <param name="functions">The fetch, reduction, keep and identity, with their buffers.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <exception cref="ArgumentException">The source does not compile; the message holds the compiler's
    /// log.</exception>
    /// <exception cref="NotSupportedException">The offsets are on the CPU.</exception>
    public void ReduceAllSegments(
        DeviceBuffer<int> offsets, CudaFunctions functions, CudaStream? stream = null) =>
        ReduceSegments(offsets, 0, Count(offsets), functions, stream);

    private static long Count(DeviceBuffer<int>? offsets) => offsets?.Length - 1 ?? 0;

    private static string Describe(AshlarLightKernel kernel) =>
        Errors.Text(text => ashlar_light_kernel_setup(kernel, text));

    /// <summary>Takes new settings, unless the native library refuses to describe them.</summary>
    private void Accept(AshlarLightKernel kernel)
    {
        Describe(kernel);
        Native = kernel;
    }
}
