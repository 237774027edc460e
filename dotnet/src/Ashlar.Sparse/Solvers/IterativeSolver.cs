using System.Runtime.CompilerServices;

namespace NVMathNet.Sparse;

/// <summary>
/// Solves A x = b by iteration on the matrix's device, for any number of right-hand sides. One device gives the
/// same bits every time. Like a plan, it renews itself when the library writes to the matrix. Solves from several
/// threads run one after another.
/// </summary>
/// <typeparam name="T">Float, double or Complex.</typeparam>
public sealed unsafe class IterativeSolver<T> : IDisposable
    where T : unmanaged, INumberBase<T>
{
    private readonly NativeHandle _native;
    private readonly CudaDevice _device;
    private readonly long _rows, _cols;
    private LinearOperator<T>? _preconditioner;

    /// <summary>
    /// Checks and analyses a matrix, whose memory the solver keeps alive, and builds the preconditioner.
    /// </summary>
    /// <param name="matrix">A square matrix in any format. Padding to whole blocks does no harm.</param>
    /// <param name="options">How to solve; null for the defaults.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <exception cref="ArgumentException">The matrix is malformed, or a pivot is zero in a row that is not all
    /// zeros.</exception>
    public IterativeSolver(ISparseMatrix<T> matrix, IterativeSolverOptions? options = null, CudaStream? stream = null)
    {
        using LinearOperator<T> product = LinearOperator.From(matrix);
        _device = product.Device;
        _rows = product.Rows;
        _cols = product.Cols;
        _native = Create(product, options ?? new(), stream);
    }

    /// <summary>Makes a solver for an operator, which it keeps alive.</summary>
    /// <param name="matrix">A square operator.</param>
    /// <param name="options">How to solve; null for the defaults. They can name a preconditioner only if the operator
    /// was made from a matrix. Otherwise set <see cref="CustomPreconditioner"/>.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    [OverloadResolutionPriority(-1)]
    public IterativeSolver(LinearOperator<T> matrix, IterativeSolverOptions? options = null, CudaStream? stream = null)
    {
        ArgumentNullException.ThrowIfNull(matrix);
        Ranks = matrix.Ranks;
        _native = Collective.Run(Ranks, () => Create(matrix, options ?? new(), stream));
        _device = matrix.Device;
        _rows = matrix.Rows;
        _cols = matrix.Cols;
    }

    /// <summary>
    /// An approximate inverse of the matrix, which the solver keeps alive and uses in place of the preconditioner that
    /// its options name; or null for that one. Setting it waits for earlier solves.
    /// </summary>
    public LinearOperator<T>? CustomPreconditioner
    {
        get => _preconditioner;
        set
        {
            Collective.Check(Ranks, () => Call(self =>
            {
                using Lease custom = value is null ? default : LinearOperator<T>.Lease(value);
                return ashlar_iterative_solver_set_preconditioner(self, custom);
            }));
            _preconditioner = value;
        }
    }

    /// <summary>Why the last solve ended and what to try, for people to read.</summary>
    public string Explanation => Errors.Text(text => Call(self => ashlar_iterative_solver_explanation(self, text)));

    /// <summary>Those that solve together, if there are several.</summary>
    internal Collective? Ranks { get; }

    /// <summary>
    /// Improves a guess until it meets a tolerance or the solve must stop. Not converging is no error: see the status.
    /// </summary>
    /// <param name="b">The right-hand side.</param>
    /// <param name="x">The first guess, and then the solution. Clear a new buffer to start from zero.</param>
    public SolveResult Solve(DeviceBuffer<T> b, DeviceBuffer<T> x) => Results(1, (self, results) =>
    {
        using Lease known = DeviceBuffer<T>.Lease(b), unknown = DeviceBuffer<T>.Lease(x);
        return ashlar_iterative_solver_solve(self, known, unknown, 0, 0, results);
    })[0];

    /// <summary>
    /// Solves for several right-hand sides, and gives a result for each. Up to 32 share each product with the matrix,
    /// and each stops by itself.
    /// </summary>
    /// <param name="b">A right-hand side in each column, in either layout.</param>
    /// <param name="x">As many first guesses, and then the solutions.</param>
    public SolveResult[] Solve(DenseView<T> b, DenseView<T> x) => Results(b.Cols, (self, results) =>
    {
        using Lease known = DenseView<T>.Lease(b, out AshlarDenseView nativeB);
        using Lease unknown = DenseView<T>.Lease(x, out AshlarDenseView nativeX);
        return ashlar_iterative_solver_solve_columns(self, nativeB, nativeX, 0, 0, results);
    });

    /// <inheritdoc cref="Solve(DeviceBuffer{T}, DeviceBuffer{T})"/>
    public SolveResult Solve(ReadOnlySpan<T> b, Span<T> x)
    {
        using DeviceBuffer<T> known = Upload(b, _rows, nameof(b)), unknown = Upload(x, _cols, nameof(x));
        SolveResult result = Solve(known, unknown);
        if (_cols > 0)
        {
            unknown.CopyTo(x);
        }

        return result;
    }

    /// <summary>
    /// Queues a solve and returns, even if the solver is busy. Later calls on b, x and the matrix take effect after it.
    /// If any of them is exposed, the task is complete when it is returned.
    /// </summary>
    /// <param name="b">The right-hand side.</param>
    /// <param name="x">The first guess, and then the solution.</param>
    /// <param name="progress">Is told of the start, of iterations, and of the result, in order and on another thread.
    /// It may use the library. The solve waits for it only briefly. The task completes after the last report, unless
    /// one is blocked for three seconds. What it throws stops the solve and faults the task.</param>
    /// <param name="ct">Stops the solve between iterations, or before its turn, and leaves x as it was.</param>
    public Task<SolveResult> SolveAsync(
        DeviceBuffer<T> b, DeviceBuffer<T> x, IProgress<SolveResult>? progress = null, CancellationToken ct = default)
        => Collective.Run(Ranks, () => Queue(b, x, progress, ct));

    /// <summary>Queues a solve for several right-hand sides, in the same way.</summary>
    /// <param name="b">A right-hand side in each column, in either layout.</param>
    /// <param name="x">As many first guesses, and then the solutions.</param>
    /// <param name="progress">Is told of the column that is furthest from converging; or null.</param>
    /// <param name="ct">Stops the solve between iterations, or before its turn, and leaves x as it was.</param>
    [OverloadResolutionPriority(-1)]
    public Task<SolveResult[]> SolveAsync(
        DenseView<T> b, DenseView<T> x, IProgress<SolveResult>? progress, CancellationToken ct = default) =>
        Collective.Run(Ranks, () => Queue(b, x, progress, ct));

    /// <summary>
    /// Catches up with writes to the matrix through a pointer, and builds the preconditioner again, even one that is
    /// reused.
    /// </summary>
    public void Refresh() => Collective.Check(Ranks, () => Call(ashlar_iterative_solver_refresh));

    /// <summary>Releases the solver, but not its matrix. Solves that are running or queued go on.</summary>
    public void Dispose() => _native.Dispose();

    internal int Call(Func<nint, int> export)
    {
        using Lease self = _native.Lease(nameof(IterativeSolver<T>));
        return export(self);
    }

    private static NativeHandle Create(LinearOperator<T> matrix, IterativeSolverOptions options, CudaStream? stream)
    {
        nint solver = Errors.Create(result =>
        {
            using Lease source = LinearOperator<T>.Lease(matrix), queue = CudaStream.Lease(stream);
            AshlarIterativeOptions native = options.ToNative(out AshlarPreconditionerOptions tuning);
            return ashlar_iterative_solver_from_operator(source, (nint)(&native), (nint)(&tuning), queue, result);
        });
        var handle = new NativeHandle(solver, ashlar_iterative_solver_destroy);

        // All ranks must ask for the description together, but their logs may differ.
        bool isDescribed = matrix.Ranks is not null || NVMathLog.IsEnabled(NVMathLogLevel.Debug);
        if (options.Preconditioner == Preconditioner.Multigrid && isDescribed)
        {
            using Lease self = handle.Lease(nameof(IterativeSolver<T>));
            string levels = Errors.Text(text => ashlar_iterative_solver_preconditioner_description(solver, text));
            NVMathLog.Write(NVMathLogLevel.Debug, nameof(Multigrid), levels);
        }

        return handle;
    }

    private Task<SolveResult> Queue(
        DeviceBuffer<T> b, DeviceBuffer<T> x, IProgress<SolveResult>? progress, CancellationToken ct)
    {
        using Lease known = DeviceBuffer<T>.Lease(b), unknown = DeviceBuffer<T>.Lease(x);
        if (ct.IsCancellationRequested)
        {
            return Cancelled<SolveResult>(ct);
        }

        bool isExposed = IsExposed(b, x);
        using Lease self = _native.Lease(nameof(IterativeSolver<T>));
        nint solve;
        Errors.Check(ashlar_iterative_solver_queue(self, known, unknown, (nint)(&solve)));
        return QueuedSolve.Start(solve, 1, results => results[0], isExposed, progress, ct);
    }

    private Task<SolveResult[]> Queue(
        DenseView<T> b, DenseView<T> x, IProgress<SolveResult>? progress, CancellationToken ct)
    {
        using Lease known = DenseView<T>.Lease(b, out AshlarDenseView nativeB);
        using Lease unknown = DenseView<T>.Lease(x, out AshlarDenseView nativeX);
        if (ct.IsCancellationRequested)
        {
            return Cancelled<SolveResult[]>(ct);
        }

        bool isExposed = IsExposed(b.Buffer, x.Buffer);
        using Lease self = _native.Lease(nameof(IterativeSolver<T>));
        nint solve;
        Errors.Check(ashlar_iterative_solver_queue_columns(self, nativeB, nativeX, (nint)(&solve)));
        return QueuedSolve.Start(solve, b.Cols, results => results, isExposed, progress, ct);
    }

    private Task<TResult> Cancelled<TResult>(CancellationToken ct)
    {
        Ranks?.Fail(new OperationCanceledException(ct));
        return Task.FromCanceled<TResult>(ct);
    }

    /// <summary>Runs an export that takes the solver and room for so many results.</summary>
    private SolveResult[] Results(long count, Func<nint, nint, int> solve)
    {
        var results = new AshlarSolveResult[count];
        fixed (AshlarSolveResult* pinned = results)
        {
            nint output = (nint)pinned;
            Collective.Check(Ranks, () => Call(self => solve(self, output)));
        }

        return [.. results.Select(SolveResult.Of)];
    }

    private bool IsExposed(DeviceBuffer<T> b, DeviceBuffer<T> x) =>
        b.IsExposed
        || x.IsExposed
        || Errors.Create(result => Call(self => ashlar_iterative_solver_is_exposed(self, result))) != 0;

    private DeviceBuffer<T> Upload(ReadOnlySpan<T> values, long length, string name)
    {
        fixed (T* pinned = values)
        {
            (nint Start, int Length) given = ((nint)pinned, values.Length);
            return Collective.Run(Ranks, () =>
            {
                if (given.Length < length)
                {
                    throw new ArgumentException($"{name} has {given.Length} elements, but needs {length}.", name);
                }

                // A whole vector would be taken for the rank's part of it.
                if (given.Length > length && Ranks is not null)
                {
                    throw new ArgumentException(
                        $"{name} has {given.Length} elements, but this rank's part has {length}.", name);
                }

                DeviceBuffer<T> buffer = _device.AsCurrent(() => DeviceBuffer<T>.Uninitialized(Math.Max(length, 1)));
                buffer.CopyFrom(new ReadOnlySpan<T>((T*)given.Start, (int)length));
                return buffer;
            });
        }
    }
}
