namespace NVMathNet.Sparse;

/// <summary>
/// A matrix analysed once, for many products. A run allocates nothing and never waits for a GPU. The plan
/// renews itself when the library writes to the matrix; new values alone cost at most one pass. It is
/// thread-safe, but has one workspace, so its runs may queue behind each other. A stands for the matrix after the
/// plan's operation.
/// </summary>
/// <typeparam name="T">The element type.</typeparam>
public sealed unsafe class SpmvPlan<T> : IDisposable, IMultiplier
    where T : unmanaged, INumberBase<T>
{
    private readonly NativeHandle _native;
    private readonly CudaDevice _device;

    /// <summary>Checks and analyses a matrix, whose memory the plan keeps alive.</summary>
    /// <param name="matrix">The matrix.</param>
    /// <param name="options">How to multiply; null for the defaults.</param>
    /// <exception cref="ArgumentException">The matrix is malformed, or the options cannot run on it here.</exception>
    public SpmvPlan(ISparseMatrix<T> matrix, SpmvOptions? options = null)
        : this(MatrixCore<T>.Of(matrix).Device, plan =>
        {
            using Lease source = matrix.Core.Lease();
            return (options ?? new()).CreatePlan(source, plan);
        })
    {
        if (NVMathLog.IsEnabled(NVMathLogLevel.Debug))
        {
            NVMathLog.Write(NVMathLogLevel.Debug, "SpMV", Description);
        }
    }

    private SpmvPlan(CudaDevice device, Errors.Creator create)
    {
        _device = device;
        _native = new NativeHandle(Errors.Create(create), ashlar_spmv_plan_destroy);
    }

    /// <summary>What the plan chose and why, for people to read.</summary>
    public string Description => Errors.Text(text => Call(ashlar_spmv_plan_description, text));

    /// <summary>The memory that the plan holds beside the matrix.</summary>
    public long WorkspaceBytes => Get(ASHLAR_PLAN_WORKSPACE_BYTES);

    CudaDevice IMultiplier.Device => _device;

    bool IMultiplier.IsPlan => true;

    bool IMultiplier.IsExposed => Get(ASHLAR_PLAN_MATRIX_EXPOSED) != 0;

    /// <summary>Queues y = A x.</summary>
    /// <param name="x">At least as many elements as A has columns.</param>
    /// <param name="y">At least as many elements as A has rows, apart from x and A.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public void Execute(DeviceBuffer<T> x, DeviceBuffer<T> y, CudaStream? stream = null) =>
        Execute(x, y, T.One, T.Zero, stream);

    /// <summary>Queues y = alpha A x + beta y.</summary>
    /// <param name="x">At least as many elements as A has columns.</param>
    /// <param name="y">At least as many elements as A has rows, apart from x and A. It is not read when beta is
    /// 0.</param>
    /// <param name="alpha">The factor of the product.</param>
    /// <param name="beta">The factor of the old y.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public void Execute(DeviceBuffer<T> x, DeviceBuffer<T> y, T alpha, T beta, CudaStream? stream = null) =>
        Product(x, y, alpha, beta, stream).Queue();

    /// <summary>Computes y = A x.</summary>
    /// <param name="x">At least as many elements as A has columns.</param>
    /// <param name="y">At least as many elements as A has rows, apart from x and A.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <param name="ct">Abandons the wait, not the work.</param>
    public Task ExecuteAsync(
        DeviceBuffer<T> x, DeviceBuffer<T> y, CudaStream? stream = null, CancellationToken ct = default) =>
        ExecuteAsync(x, y, T.One, T.Zero, stream, ct);

    /// <summary>Computes y = alpha A x + beta y.</summary>
    /// <param name="x">At least as many elements as A has columns.</param>
    /// <param name="y">At least as many elements as A has rows, apart from x and A. It is not read when beta is
    /// 0.</param>
    /// <param name="alpha">The factor of the product.</param>
    /// <param name="beta">The factor of the old y.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <param name="ct">Abandons the wait, not the work.</param>
    public Task ExecuteAsync(
        DeviceBuffer<T> x,
        DeviceBuffer<T> y,
        T alpha,
        T beta,
        CudaStream? stream = null,
        CancellationToken ct = default) =>
        Product(x, y, alpha, beta, stream).RunAsync(ct);

    /// <summary>
    /// A plan that shares this one's analysis and has its own workspace, so that both can run at once.
    /// </summary>
    public SpmvPlan<T> Clone() => new(_device, result => Call(ashlar_spmv_plan_clone, result));

    /// <summary>Catches up with writes to the matrix through a pointer, and waits for that.</summary>
    /// <exception cref="ArgumentException">The matrix is malformed.</exception>
    public void Refresh() => Errors.Run(() => Call(static (plan, _) => ashlar_spmv_plan_refresh(plan), 0));

    /// <summary>Releases the plan, but not its matrix.</summary>
    public void Dispose() => _native.Dispose();

    Lease IMultiplier.Lease() => Self();

    private Lease Self() => _native.Lease("SpmvPlan");

    private Product<T> Product(DeviceBuffer<T> x, DeviceBuffer<T> y, T alpha, T beta, CudaStream? stream) =>
        new(this, ASHLAR_OPERATION_NONE, x, y, Element<T>.Scalar(alpha), Element<T>.Scalar(beta), stream);

    private int Call(Func<nint, nint, int> export, nint output)
    {
        using Lease self = Self();
        return export(self, output);
    }

    private long Get(int property)
    {
        using Lease self = Self();
        long value;
        Errors.Check(ashlar_spmv_plan_get(self, property, (nint)(&value)));
        return value;
    }
}
