namespace NVMathNet.Sparse;

/// <summary>
/// One call with two dense operands. With an operation it is SpMM, plain or through a plan, on B and C. With none it is
/// SDDMM, on A and B.
/// </summary>
internal readonly struct DenseProduct<T>(
    IMultiplier sparse,
    int? operation,
    DenseView<T> first,
    DenseView<T> second,
    AshlarScalar alpha,
    AshlarScalar beta,
    CudaStream? stream)
    : IQueuedCall
    where T : unmanaged, INumberBase<T>
{
    public CudaStream Stream => stream ?? sparse.Device.DefaultStream;

    public bool TouchesExposedMemory => first.Buffer.IsExposed || second.Buffer.IsExposed || sparse.IsExposed;

    public int Call()
    {
        using Lease source = sparse.Lease(), queue = CudaStream.Lease(stream);
        using Lease left = DenseView<T>.Lease(first, out AshlarDenseView x, operation is null ? "a" : "b");
        using Lease right = DenseView<T>.Lease(second, out AshlarDenseView y, operation is null ? "b" : "c");
        return operation switch
        {
            null => ashlar_sddmm(x, y, source, alpha, beta, queue),
            _ when sparse.IsPlan => ashlar_spmm_plan_execute(source, x, y, alpha, beta, queue),
            int code => ashlar_spmm(source, x, y, alpha, beta, code, queue),
        };
    }
}
