using System.Collections.Concurrent;
using NVMathNet.Memory;

// The default memory manager, the log and the collector are shared by the whole process.
[assembly: Xunit.v3.Parallelization(Mode = Xunit.Sdk.ParallelMode.None)]

namespace NVMathNet.Tests;

internal static class Support
{
    public static bool OnGpu => CudaDevice.GetCurrent().Backend == DeviceBackend.Cuda;

    /// <summary>[[1, 2, 0, 0], [3, 4, 0, 0], [0, 0, 5, 6], [0, 0, 7, 8]].</summary>
    public static BsrMatrix<double> Small() =>
        SparseMatrix.FromBsr<double>(2, 2, 2, 2, [0, 1, 2], [0, 1], [1, 2, 3, 4, 5, 6, 7, 8]);

    /// <summary>The identity, large enough that many products take a GPU milliseconds.</summary>
    public static CsrMatrix<double> Identity(int size = 1 << 20) => SparseMatrix.FromCsr<double>(
        size,
        size,
        [.. Enumerable.Range(0, size + 1)],
        [.. Enumerable.Range(0, size)],
        [.. Enumerable.Repeat(1.0, size)]);

    public static DeviceBuffer<double> Filled(long length, double value) =>
        DeviceBuffer.From<double>([.. Enumerable.Repeat(value, (int)length)]);

    public static T[] Product<T>(ISparseMatrix<T> matrix, T[] input)
        where T : unmanaged, INumberBase<T>
    {
        using var x = DeviceBuffer.From<T>(input);
        using var y = new DeviceBuffer<T>(matrix.Rows);
        SparseLinearAlgebra.SpMV(matrix, x, y);
        return y.ToArray();
    }

    public static void Collect()
    {
        GC.Collect();
        GC.WaitForPendingFinalizers();
    }
}

/// <summary>
/// The default manager until it is disposed. It keeps count, and has room for a limited number of bytes.
/// </summary>
internal sealed class CountingManager : IDeviceMemoryManager, IDisposable
{
    private readonly ConcurrentDictionary<nint, long> _live = new();

    public CountingManager() => DeviceMemory.Default = this;

    public long Room { get; set; } = long.MaxValue;

    public int Live => _live.Count;

    public Action? OnFree { get; set; }

    public nint Allocate(nuint sizeInBytes)
    {
        if (_live.Values.Sum() + (long)sizeInBytes > Room)
        {
            return 0;
        }

        nint pointer = CudaMallocMemoryManager.Instance.Allocate(sizeInBytes);
        _live[pointer] = (long)sizeInBytes;
        return pointer;
    }

    public void Free(nint pointer)
    {
        _live.TryRemove(pointer, out _);
        try
        {
            OnFree?.Invoke();
        }
        finally
        {
            CudaMallocMemoryManager.Instance.Free(pointer);
        }
    }

    public void Dispose() => DeviceMemory.Default = CudaMallocMemoryManager.Instance;
}

/// <summary>Unlike <see cref="Progress{T}"/>, it runs on the thread that reports.</summary>
internal sealed class Handler(Action<SolveResult> handle) : IProgress<SolveResult>
{
    public void Report(SolveResult value) => handle(value);
}
