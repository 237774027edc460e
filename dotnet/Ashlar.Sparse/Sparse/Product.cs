namespace NVMathNet.Sparse;

/// <summary>The sparse side of a product: a matrix or a plan.</summary>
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
    where T : unmanaged, INumberBase<T>
{
    public void Queue()
    {
        using Lease source = multiplier.Lease();
        using Lease input = DeviceBuffer<T>.Lease(x), output = DeviceBuffer<T>.Lease(y), queue = CudaStream.Lease(stream);
        int status = Call(source, input, output, queue);
        Errors.Check(Errors.ShouldRetry(status) ? Call(source, input, output, queue) : status);
    }

    public Task RunAsync(CancellationToken ct)
    {
        if (ct.IsCancellationRequested)
        {
            return Task.FromCanceled(ct);
        }

        Queue();
        return Completion.OfQueued(stream ?? multiplier.Device.DefaultStream, this, static self => self.TouchesExposedMemory(), ct);
    }

    private int Call(nint source, nint input, nint output, nint queue) => multiplier.IsPlan
        ? ashlar_spmv_plan_execute(source, input, output, alpha, beta, queue)
        : ashlar_spmv(source, input, output, alpha, beta, operation, queue);

    private bool TouchesExposedMemory() => x.IsExposed || y.IsExposed || multiplier.IsExposed;
}
