namespace NVMathNet.Sparse;

/// <summary>The sparse operand of a product: a matrix or a plan.</summary>
internal interface IMultiplier
{
    CudaDevice Device { get; }

    bool IsPlan { get; }

    /// <summary>Whether any buffer of the matrix is exposed.</summary>
    bool IsExposed { get; }

    Lease Lease();
}

/// <summary>One call of y = alpha op(A) x + beta y, plain or through a plan. It allocates nothing.</summary>
internal readonly struct Product<T>(
    IMultiplier multiplier, int operation,
    DeviceBuffer<T> x, DeviceBuffer<T> y, AshlarScalar alpha, AshlarScalar beta, CudaStream? stream)
    : IQueuedCall
    where T : unmanaged, INumberBase<T>
{
    public CudaStream Stream => stream ?? multiplier.Device.DefaultStream;

    public bool TouchesExposedMemory => x.IsExposed || y.IsExposed || multiplier.IsExposed;

    public int Call()
    {
        using Lease source = multiplier.Lease();
        using Lease input = DeviceBuffer<T>.Lease(x);
        using Lease output = DeviceBuffer<T>.Lease(y);
        using Lease queue = CudaStream.Lease(stream);
        return multiplier.IsPlan
            ? ashlar_spmv_plan_execute(source, input, output, alpha, beta, queue)
            : ashlar_spmv(source, input, output, alpha, beta, operation, queue);
    }
}
