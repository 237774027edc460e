namespace NVMathNet.Sparse;

/// <summary>The native plan behind <see cref="SpGemmPlan{T}"/> and <see cref="BsrSpGemmPlan{T}"/>.</summary>
internal sealed class SpGemmPlanCore<T> : IDisposable
    where T : unmanaged, INumberBase<T>
{
    private readonly NativeHandle _native;

    public SpGemmPlanCore(ISparseMatrix<T> a, ISparseMatrix<T> b)
    {
        nint plan = Errors.Create(result =>
        {
            using Lease first = MatrixCore<T>.Lease(a), second = MatrixCore<T>.Lease(b);
            return ashlar_spgemm_plan_create(first, second, result);
        });
        _native = new NativeHandle(plan, ashlar_spgemm_plan_destroy);
        Product = new MatrixCore<T>(matrix => ashlar_spgemm_plan_matrix(plan, matrix));
    }

    public MatrixCore<T> Product { get; }

    public void Execute(T? alpha, CudaStream? stream)
    {
        using Lease self = _native.Lease("SpGemmPlan"), queue = CudaStream.Lease(stream);
        AshlarScalar factor = Element<T>.Scalar(alpha ?? T.One);
        int status = ashlar_spgemm_plan_execute(self, factor, queue);
        Errors.Check(Errors.ShouldRetry(status) ? ashlar_spgemm_plan_execute(self, factor, queue) : status);
    }

    public void Dispose()
    {
        _native.Dispose();
        Product.Dispose();
    }
}
