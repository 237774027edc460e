namespace NVMathNet.Sparse;

/// <summary>
/// Solves A x = b by factorising A in double precision: on its GPU where that is faster, and else on the host's
/// threads. Each stage runs any earlier one that is missing. The factors are a snapshot: they follow changes to the
/// matrix only when it is factorised again. Async methods that take no progress handler return complete tasks.
/// </summary>
/// <typeparam name="T">Float, double or Complex.</typeparam>
public sealed unsafe class SparseDirectSolver<T> : IDisposable
    where T : unmanaged, INumberBase<T>
{
    private readonly NativeHandle _native;

    /// <summary>The warnings that have been logged and still hold.</summary>
    private string[] _warnings = [];

    /// <inheritdoc cref="SparseDirectSolver{T}(ISparseMatrix{T}, DirectSolverOptions, CudaStream)"/>
    public SparseDirectSolver(CsrMatrix<T> matrix, DirectSolverOptions? options = null, CudaStream? stream = null)
        : this((ISparseMatrix<T>)matrix, options, stream)
    {
    }

    /// <summary>Makes a solver, which keeps the matrix's memory alive but does not dispose it.</summary>
    /// <param name="matrix">A square matrix in any format.</param>
    /// <param name="options">How to factorise; null for the defaults.</param>
    /// <param name="stream">The stream for its work, or null for the default.</param>
    public SparseDirectSolver(ISparseMatrix<T> matrix, DirectSolverOptions? options = null, CudaStream? stream = null)
    {
        using Lease source = MatrixCore<T>.Lease(matrix), queue = CudaStream.Lease(stream);
        AshlarDirectOptions native = (options ?? new()).ToNative();
        nint solver;
        Errors.Check(ashlar_direct_solver_create(source, (nint)(&native), queue, (nint)(&solver)));
        _native = new NativeHandle(solver, ashlar_direct_solver_destroy);
        try
        {
            if (options?.Permutation is { } permutation)
            {
                fixed (int* order = permutation)
                {
                    Errors.Check(ashlar_direct_solver_set_permutation(solver, (nint)order, permutation.Length));
                }
            }
        }
        catch
        {
            _native.Dispose();
            throw;
        }

        LogNews();
    }

    /// <summary>
    /// The numbers that the factors hold if no pivot is delayed, with the zeros that make fronts dense. It is 0 before
    /// the analysis.
    /// </summary>
    public long FactorNonZeros => Get<long>(ashlar_direct_solver_factor_nonzeros);

    /// <summary>
    /// The memory that the factorisation and a solve will take, with their workspace, on the device that does them. It
    /// is 0 before the analysis.
    /// </summary>
    public long FactorBytes => Get<long>(ashlar_direct_solver_factor_bytes);

    /// <summary>The vanishing pivots that a GPU has replaced with small ones. Refinement makes up for them.</summary>
    public int PerturbedPivots => (int)Get<long>(ashlar_direct_solver_perturbed_pivots);

    /// <summary>The method, the ordering and the device, for people to read. It is empty before the analysis.</summary>
    public string Description => Text(ashlar_direct_solver_description);

    /// <summary>The numbers of eigenvalues of each sign. A singular matrix has no factors, so Zero is 0.</summary>
    /// <exception cref="InvalidOperationException">The matrix is declared neither Hermitian, nor real and symmetric.
    /// </exception>
    public (long Positive, long Negative, long Zero) Inertia
    {
        get
        {
            long* counts = stackalloc long[3];
            RunStage(solver =>
                ashlar_direct_solver_inertia(solver, (nint)counts, (nint)(counts + 1), (nint)(counts + 2)));
            return (counts[0], counts[1], counts[2]);
        }
    }

    /// <summary>The determinant, as a sign of modulus 1 and the natural logarithm of its modulus.</summary>
    public (T Sign, double Log) Determinant
    {
        get
        {
            double* parts = stackalloc double[3];
            RunStage(solver =>
                ashlar_direct_solver_determinant(solver, (nint)parts, (nint)(parts + 1), (nint)(parts + 2)));
            return (Element<T>.Of(new() { re = parts[0], im = parts[1] }), parts[2]);
        }
    }

    /// <summary>Orders the matrix, and finds the structure of its factors.</summary>
    public void Analyze() => RunStage(ashlar_direct_solver_analyze);

    /// <inheritdoc cref="Analyze()"/>
    /// <param name="progress">Is told how far the work has come, on the thread that runs it. It cannot use this solver.
    /// What it throws stops the work.</param>
    /// <param name="ct">Stops the work. The solver stays usable.</param>
    public void Analyze(IProgress<DirectSolverProgress>? progress, CancellationToken ct = default) =>
        RunStage(ashlar_direct_solver_analyze_with_progress, new(progress, ct));

    /// <summary>Factorises the matrix as it is now. The analysis is kept while the pattern is the same.</summary>
    /// <exception cref="InvalidOperationException">The matrix is singular to working precision, or not as it was
    /// declared.</exception>
    public void Factorize() => RunStage(ashlar_direct_solver_factorize);

    /// <inheritdoc cref="Factorize()"/>
    /// <param name="progress">Is told how far the work has come, on the thread that runs it. It cannot use this solver.
    /// What it throws stops the work.</param>
    /// <param name="ct">Stops the work. The solver stays usable.</param>
    public void Factorize(IProgress<DirectSolverProgress>? progress, CancellationToken ct = default) =>
        RunStage(ashlar_direct_solver_factorize_with_progress, new(progress, ct));

    /// <inheritdoc cref="Factorize()"/>
    public void Refactorize() => Factorize();

    /// <summary>
    /// Uses other values in place of the matrix's own, for good. The next solve factorises again, and every later
    /// factorisation reads this buffer.
    /// </summary>
    /// <param name="values">A value for each stored entry.</param>
    public void SetValues(DeviceBuffer<T> values) => RunStage(solver =>
    {
        using Lease stored = DeviceBuffer<T>.Lease(values);
        return ashlar_direct_solver_set_values(solver, stored);
    });

    /// <summary>Solves A x = b, and waits for that.</summary>
    /// <param name="b">The right-hand sides, one after another.</param>
    /// <param name="x">The solutions, laid out in the same way. It may be b.</param>
    /// <param name="nrhs">The number of right-hand sides.</param>
    public void Solve(DeviceBuffer<T> b, DeviceBuffer<T> x, int nrhs = 1) => RunStage(solver =>
    {
        using Lease known = DeviceBuffer<T>.Lease(b), unknown = DeviceBuffer<T>.Lease(x);
        return ashlar_direct_solver_solve(solver, known, unknown, nrhs);
    });

    /// <summary>Solves for each column of b, and waits for that. Up to 8 share each pass over the factors.</summary>
    /// <param name="b">The right-hand sides, in either layout.</param>
    /// <param name="x">The solutions, in either layout. It may be b.</param>
    /// <param name="operation">Whether to solve with A, its transpose or its conjugate transpose.</param>
    public void Solve(DenseView<T> b, DenseView<T> x, MatrixOperation operation = MatrixOperation.None) =>
        RunStage(solver =>
        {
            using Lease known = DenseView<T>.Lease(b, out AshlarDenseView nativeB);
            using Lease unknown = DenseView<T>.Lease(x, out AshlarDenseView nativeX);
            return ashlar_direct_solver_solve_columns(solver, nativeB, nativeX, (int)operation);
        });

    /// <summary>Solves A x = b for vectors on the host.</summary>
    /// <param name="b">One right-hand side, or several one after another.</param>
    /// <param name="x">As many solutions. It may be b.</param>
    public void Solve(ReadOnlySpan<T> b, Span<T> x)
    {
        if (x.Length != b.Length)
        {
            throw new ArgumentException($"x has {x.Length} elements, but b has {b.Length}", nameof(x));
        }

        long length = b.Length;
        fixed (T* known = b, unknown = x)
        {
            nint from = (nint)known, to = (nint)unknown;
            RunStage(solver => ashlar_direct_solver_solve_host(solver, from, to, length));
        }
    }

    /// <summary>
    /// Estimates the condition number in the 1-norm, from about five solves. It is a lower bound, and nearly always
    /// within a factor of three.
    /// </summary>
    public double EstimateCondition() => Get<double>(ashlar_direct_solver_estimate_condition);

    /// <summary>Analyses on another thread.</summary>
    /// <param name="progress">Is told how far the work has come, on the thread that runs it. It cannot use this solver.
    /// What it throws stops the work.</param>
    /// <param name="ct">Stops the work. The solver stays usable.</param>
    public Task AnalyzeAsync(IProgress<DirectSolverProgress>? progress, CancellationToken ct) =>
        Task.Run(() => Analyze(progress, ct), ct);

    /// <summary>Factorises on another thread. The matrix must not be written until the task is complete.</summary>
    /// <param name="progress">Is told how far the work has come, on the thread that runs it. It cannot use this solver.
    /// What it throws stops the work.</param>
    /// <param name="ct">Stops the work. The solver stays usable.</param>
    public Task FactorizeAsync(IProgress<DirectSolverProgress>? progress, CancellationToken ct) =>
        Task.Run(() => Factorize(progress, ct), ct);

    /// <inheritdoc cref="Analyze()"/>
    /// <param name="ct">If it is already cancelled, nothing is done.</param>
    public Task AnalyzeAsync(CancellationToken ct = default) => Completed(Analyze, ct);

    /// <inheritdoc cref="Factorize()"/>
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

    private TValue Get<TValue>(Func<nint, nint, int> export)
        where TValue : unmanaged => Errors.Get<TValue>(result => Call(solver => export(solver, result)));

    private string Text(Func<nint, nint, int> export) => Errors.Text(text => Call(solver => export(solver, text)));

    private void RunStage(Func<nint, int> export)
    {
        Errors.Run(() => Call(export));
        LogNews();
    }

    private void RunStage(Func<nint, nint, nint, int> export, DirectSolverWatch watch)
    {
        watch.Run((callback, context) => Call(solver => export(solver, callback, context)));
        LogNews();
    }

    private void LogNews()
    {
        if (NVMathLog.IsEnabled(NVMathLogLevel.Warning))
        {
            string[] warnings = Text(ashlar_direct_solver_warnings).Split('\n', StringSplitOptions.RemoveEmptyEntries);
            foreach (string warning in warnings.Except(Interlocked.Exchange(ref _warnings, warnings)))
            {
                NVMathLog.Write(NVMathLogLevel.Warning, nameof(SparseDirectSolver<T>), warning);
            }
        }
    }
}
