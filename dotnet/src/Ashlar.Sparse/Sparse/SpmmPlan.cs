namespace NVMathNet.Sparse;

/// <summary>How a plan multiplies by dense matrices.</summary>
public sealed record SpmmOptions
{
    /// <summary>What is done to the sparse matrix first.</summary>
    public MatrixOperation Operation { get; init; }

    /// <summary>
    /// Lets a GPU round floats to TF32, which keeps 11 of their 24 bits, where the blocks suit its tensor cores.
    /// </summary>
    public bool AllowTf32 { get; init; }
}

/// <summary>
/// A matrix analysed once, for many products with dense matrices of any width and either layout. It follows the rules
/// of <see cref="SpmvPlan{T}"/>, except that its workspace grows when a run needs more than any before it. Such a run
/// allocates, cannot be captured, and spoils graphs that were captured earlier.
/// </summary>
/// <typeparam name="T">The element type.</typeparam>
public sealed unsafe class SpmmPlan<T> : IDisposable, IMultiplier
    where T : unmanaged, INumberBase<T>
{
    private readonly NativeHandle _native;
    private readonly CudaDevice _device;

    /// <summary>Checks and analyses a matrix, whose memory the plan keeps alive.</summary>
    /// <param name="matrix">The matrix.</param>
    /// <param name="options">How to multiply; null for the defaults.</param>
    /// <exception cref="ArgumentException">The matrix is malformed.</exception>
    public SpmmPlan(ISparseMatrix<T> matrix, SpmmOptions? options = null)
        : this(MatrixCore<T>.Of(matrix).Device, plan =>
        {
            using Lease source = matrix.Core.Lease();
            var native = new AshlarSpmmOptions
            {
                struct_size = (ulong)sizeof(AshlarSpmmOptions),
                operation = (int)(options?.Operation ?? default),
                allow_tf32 = options is { AllowTf32: true } ? 1 : 0,
            };
            return ashlar_spmm_plan_create(source, (nint)(&native), plan);
        })
    {
    }

    private SpmmPlan(CudaDevice device, Errors.Creator create)
    {
        _device = device;
        _native = new NativeHandle(Errors.Create(create), ashlar_spmm_plan_destroy);
    }

    /// <summary>What the plan chose, for people to read.</summary>
    public string Description => Errors.Text(text => Call(ashlar_spmm_plan_description, text));

    /// <summary>The memory that the plan holds beside the matrix.</summary>
    public long WorkspaceBytes => Get(ASHLAR_PLAN_WORKSPACE_BYTES);

    CudaDevice IMultiplier.Device => _device;

    bool IMultiplier.IsPlan => true;

    bool IMultiplier.IsExposed => Get(ASHLAR_PLAN_MATRIX_EXPOSED) != 0;

    /// <summary>Queues C = alpha A B + beta C.</summary>
    /// <param name="b">B, with as many rows as A has columns.</param>
    /// <param name="c">C, apart from B and A. It is not read when beta is 0.</param>
    /// <param name="alpha">The factor of the product.</param>
    /// <param name="beta">The factor of the old C.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public void Execute(DenseView<T> b, DenseView<T> c, double alpha = 1, double beta = 0, CudaStream? stream = null) =>
        new DenseProduct<T>(
            this, ASHLAR_OPERATION_NONE, b, c, Element<T>.Real(alpha), Element<T>.Real(beta), stream).Queue();

    /// <inheritdoc cref="Execute(DenseView{T}, DenseView{T}, double, double, CudaStream?)"/>
    public void Execute(DenseView<T> b, DenseView<T> c, T alpha, T beta, CudaStream? stream = null) =>
        new DenseProduct<T>(
            this, ASHLAR_OPERATION_NONE, b, c, Element<T>.Scalar(alpha), Element<T>.Scalar(beta), stream).Queue();

    /// <summary>Computes C = alpha A B + beta C.</summary>
    /// <param name="b">B, with as many rows as A has columns.</param>
    /// <param name="c">C, apart from B and A. It is not read when beta is 0.</param>
    /// <param name="alpha">The factor of the product.</param>
    /// <param name="beta">The factor of the old C.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <param name="ct">Abandons the wait, not the work. If it is already cancelled, nothing is queued.</param>
    public Task ExecuteAsync(
        DenseView<T> b,
        DenseView<T> c,
        double alpha = 1,
        double beta = 0,
        CudaStream? stream = null,
        CancellationToken ct = default) =>
        new DenseProduct<T>(
            this, ASHLAR_OPERATION_NONE, b, c, Element<T>.Real(alpha), Element<T>.Real(beta), stream).RunAsync(ct);

    /// <inheritdoc cref="ExecuteAsync(DenseView{T}, DenseView{T}, double, double, CudaStream?, CancellationToken)"/>
    public Task ExecuteAsync(
        DenseView<T> b, DenseView<T> c, T alpha, T beta, CudaStream? stream = null, CancellationToken ct = default) =>
        new DenseProduct<T>(
            this, ASHLAR_OPERATION_NONE, b, c, Element<T>.Scalar(alpha), Element<T>.Scalar(beta), stream).RunAsync(ct);

    /// <summary>
    /// A plan that shares this one's analysis and has its own workspace, so that both can run at once.
    /// </summary>
    public SpmmPlan<T> Clone() => new(_device, result => Call(ashlar_spmm_plan_clone, result));

    /// <summary>Catches up with writes to the matrix through a pointer, and waits for that.</summary>
    /// <exception cref="ArgumentException">The matrix is malformed.</exception>
    public void Refresh() => Errors.Run(() => Call(static (plan, _) => ashlar_spmm_plan_refresh(plan), 0));

    /// <summary>Releases the plan, but not its matrix.</summary>
    public void Dispose() => _native.Dispose();

    Lease IMultiplier.Lease() => _native.Lease("SpmmPlan");

    private int Call(Func<nint, nint, int> export, nint output)
    {
        using Lease self = _native.Lease("SpmmPlan");
        return export(self, output);
    }

    private long Get(int property) =>
        Errors.Create(value => Call((plan, result) => ashlar_spmm_plan_get(plan, property, result), value));
}
