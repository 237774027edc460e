namespace NVMathNet.Sparse;

/// <summary>
/// Solves A x = b by iteration on the matrix's device, for any number of right-hand sides in turn. One device gives the
/// same bits every time. Like a plan, it renews itself when the library writes to the matrix. Solves from several
/// threads run one after another.
/// </summary>
/// <typeparam name="T">Float, double or Complex.</typeparam>
public sealed class IterativeSolver<T> : IDisposable
    where T : unmanaged, INumberBase<T>
{
    private readonly NativeHandle _native;
    private readonly CudaDevice _device;
    private readonly long _rows, _cols;

    /// <summary>
    /// Checks and analyses a matrix, whose memory the solver keeps alive, and builds the preconditioner.
    /// </summary>
    /// <param name="matrix">A square matrix in any format. Padding to whole blocks does no harm.</param>
    /// <param name="options">How to solve; null for the defaults.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <exception cref="ArgumentException">The matrix is malformed, or a pivot is zero in a row that is not all
    /// zeros.</exception>
    public unsafe IterativeSolver(
        ISparseMatrix<T> matrix, IterativeSolverOptions? options = null, CudaStream? stream = null)
    {
        _device = MatrixCore<T>.Of(matrix).Device;
        _rows = matrix.Rows;
        _cols = matrix.Cols;
        nint solver = Errors.Create(result =>
        {
            using Lease source = matrix.Core.Lease(), queue = CudaStream.Lease(stream);
            AshlarIterativeOptions native = (options ?? new()).ToNative();
            return ashlar_iterative_solver_create(source, (nint)(&native), queue, result);
        });
        _native = new NativeHandle(solver, ashlar_iterative_solver_destroy);
    }

    /// <summary>
    /// Improves a guess until it meets a tolerance or the solve must stop. Not converging is no error: see the status.
    /// </summary>
    /// <param name="b">The right-hand side.</param>
    /// <param name="x">The first guess, and then the solution. Clear a new buffer to start from zero.</param>
    public SolveResult Solve(DeviceBuffer<T> b, DeviceBuffer<T> x) => Solve(b, x, null);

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
    /// Solves on a thread of its own. It returns once the solve holds its operands, so later calls on those wait for
    /// it. If any is exposed, the task is complete when it is returned.
    /// </summary>
    /// <param name="b">The right-hand side.</param>
    /// <param name="x">The first guess, and then the solution.</param>
    /// <param name="progress">Is told of the start, of iterations, and of the result. It cannot use the operands on the
    /// solve's thread.</param>
    /// <param name="ct">Stops the solve between iterations, and leaves x as it was.</param>
    public Task<SolveResult> SolveAsync(
        DeviceBuffer<T> b, DeviceBuffer<T> x, IProgress<SolveResult>? progress = null, CancellationToken ct = default)
    {
        ArgumentNullException.ThrowIfNull(b);
        ArgumentNullException.ThrowIfNull(x);
        bool isExposed = b.IsExposed | x.IsExposed | Errors.Create(
            result => Call(solver => ashlar_iterative_solver_is_exposed(solver, result))) != 0;
        var started = new TaskCompletionSource();
        Task<SolveResult> solve = Task.Factory.StartNew(
            () =>
            {
                SolveResult result = Solve(b, x, now =>
                {
                    started.TrySetResult();
                    progress?.Report(now);
                    ct.ThrowIfCancellationRequested();
                });
                progress?.Report(result);
                return result;
            },
            ct,
            TaskCreationOptions.LongRunning | TaskCreationOptions.RunContinuationsAsynchronously,
            TaskScheduler.Default);
        Task.WaitAny(isExposed ? [solve] : [started.Task, solve], CancellationToken.None);
        if (solve.IsFaulted && !started.Task.IsCompleted)
        {
            // Bad arguments throw at once, as they do from the other Async methods.
            solve.GetAwaiter().GetResult();
        }

        return solve;
    }

    /// <summary>
    /// Catches up with writes to the matrix through a pointer, and builds the preconditioner again, even one that is
    /// reused.
    /// </summary>
    public void Refresh() => Errors.Run(() => Call(ashlar_iterative_solver_refresh));

    /// <summary>Releases the solver, but not its matrix. A solve that is running goes on.</summary>
    public void Dispose() => _native.Dispose();

    private SolveResult Solve(DeviceBuffer<T> b, DeviceBuffer<T> x, Action<SolveResult>? handler)
    {
        using Lease self = _native.Lease(nameof(IterativeSolver<T>));
        using Lease known = DeviceBuffer<T>.Lease(b);
        using Lease unknown = DeviceBuffer<T>.Lease(x);
        return new SolveMonitor(handler).Run(self, known, unknown);
    }

    private int Call(Func<nint, int> export)
    {
        using Lease self = _native.Lease(nameof(IterativeSolver<T>));
        return export(self);
    }

    private DeviceBuffer<T> Upload(ReadOnlySpan<T> values, long length, string name)
    {
        if (values.Length < length)
        {
            throw new ArgumentException($"{name} has {values.Length} elements, but needs {length}.", name);
        }

        DeviceBuffer<T> buffer = _device.AsCurrent(() => DeviceBuffer<T>.Uninitialized(Math.Max(length, 1)));
        buffer.CopyFrom(values[..(int)length]);
        return buffer;
    }
}
