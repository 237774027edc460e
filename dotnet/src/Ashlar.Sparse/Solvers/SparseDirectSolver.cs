namespace NVMathNet.Sparse;

/// <summary>
/// Solves A x = b by factorising A on the host, in double precision, whichever device holds it. Each stage runs any
/// earlier one that is missing. The factors are a snapshot: they follow changes to the matrix only when it is
/// factorised again. The tasks of its Async methods are complete when they are returned.
/// </summary>
/// <typeparam name="T">Float, double or Complex.</typeparam>
public sealed unsafe class SparseDirectSolver<T> : IDisposable
    where T : unmanaged, INumberBase<T>
{
    private readonly NativeHandle _native;

    /// <summary>Makes a solver, which keeps the matrix's memory alive but does not dispose it.</summary>
    /// <param name="matrix">A square matrix.</param>
    /// <param name="options">How to factorise; null for the defaults.</param>
    /// <param name="stream">The stream for its copies, or null for the default.</param>
    public SparseDirectSolver(CsrMatrix<T> matrix, DirectSolverOptions? options = null, CudaStream? stream = null)
    {
        using Lease source = MatrixCore<T>.Lease(matrix), queue = CudaStream.Lease(stream);
        AshlarDirectOptions native = (options ?? new()).ToNative();
        nint solver;
        Errors.Check(ashlar_direct_solver_create(source, (nint)(&native), queue, (nint)(&solver)));
        _native = new NativeHandle(solver, ashlar_direct_solver_destroy);
    }

    /// <summary>
    /// The numbers that the factors hold; for LU, the analysis's estimate of them. It is 0 before the analysis.
    /// </summary>
    public long FactorNonZeros =>
        Errors.Create(result => Call(solver => ashlar_direct_solver_factor_nonzeros(solver, result)));

    /// <summary>Always 0: this solver exchanges rows, and never changes a small pivot.</summary>
    public int PerturbedPivots
    {
        get
        {
            _native.ThrowIfDisposed(nameof(SparseDirectSolver<T>));
            return 0;
        }
    }

    /// <summary>Orders the matrix, and finds the structure of its factors.</summary>
    public void Analyze() => Run(ashlar_direct_solver_analyze);

    /// <summary>Factorises the matrix as it is now. The analysis is kept while the pattern is the same.</summary>
    /// <exception cref="InvalidOperationException">The matrix is singular to working precision, or not as it was
    /// declared.</exception>
    public void Factorize() => Run(ashlar_direct_solver_factorize);

    /// <inheritdoc cref="Factorize"/>
    public void Refactorize() => Factorize();

    /// <summary>Uses other values in place of the matrix's own. The next solve factorises again.</summary>
    /// <param name="values">A value for each stored entry.</param>
    public void SetValues(DeviceBuffer<T> values) => Run(solver =>
    {
        using Lease stored = DeviceBuffer<T>.Lease(values);
        return ashlar_direct_solver_set_values(solver, stored);
    });

    /// <summary>Solves A x = b, and waits for that.</summary>
    /// <param name="b">The right-hand sides, one after another.</param>
    /// <param name="x">The solutions, laid out in the same way. It may be b.</param>
    /// <param name="nrhs">The number of right-hand sides.</param>
    public void Solve(DeviceBuffer<T> b, DeviceBuffer<T> x, int nrhs = 1) => Run(solver =>
    {
        using Lease known = DeviceBuffer<T>.Lease(b), unknown = DeviceBuffer<T>.Lease(x);
        return ashlar_direct_solver_solve(solver, known, unknown, nrhs);
    });

    /// <inheritdoc cref="Analyze"/>
    /// <param name="ct">If it is already cancelled, nothing is done.</param>
    public Task AnalyzeAsync(CancellationToken ct = default) => Completed(Analyze, ct);

    /// <inheritdoc cref="Factorize"/>
    /// <param name="ct">If it is already cancelled, nothing is done.</param>
    public Task FactorizeAsync(CancellationToken ct = default) => Completed(Factorize, ct);

    /// <inheritdoc cref="Refactorize"/>
    /// <param name="ct">If it is already cancelled, nothing is done.</param>
    public Task RefactorizeAsync(CancellationToken ct = default) => Completed(Refactorize, ct);

    /// <summary>Solves A x = b.</summary>
    /// <param name="b">The right-hand sides, one after another.</param>
    /// <param name="x">The solutions, laid out in the same way. It may be b.</param>
    /// <param name="nrhs">The number of right-hand sides.</param>
    /// <param name="ct">If it is already cancelled, nothing is done.</param>
    public Task SolveAsync(DeviceBuffer<T> b, DeviceBuffer<T> x, int nrhs = 1, CancellationToken ct = default) =>
        Completed(() => Solve(b, x, nrhs), ct);

    /// <summary>Releases the factors, but not the matrix.</summary>
    public void Dispose() => _native.Dispose();

    internal int Call(Func<nint, int> export)
    {
        using Lease self = _native.Lease(nameof(SparseDirectSolver<T>));
        return export(self);
    }

    private static Task Completed(Action stage, CancellationToken ct)
    {
        if (ct.IsCancellationRequested)
        {
            return Task.FromCanceled(ct);
        }

        stage();
        return Task.CompletedTask;
    }

    private void Run(Func<nint, int> export) => Errors.Run(() => Call(export));
}
