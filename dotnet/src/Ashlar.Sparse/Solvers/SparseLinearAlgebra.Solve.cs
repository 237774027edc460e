using System.Runtime.InteropServices;

namespace NVMathNet.Sparse;

/// <summary>What <c>SparseLinearAlgebra.Solve</c> cannot learn from a matrix.</summary>
/// <typeparam name="T">Float, double or Complex.</typeparam>
public sealed record SolveOptions<T>
    where T : unmanaged, INumberBase<T>
{
    /// <summary>The largest |b - A x| / |b| that counts as solved; 0 for 1e-8, or 1e-5 for float.</summary>
    public double Tolerance { get; init; }

    /// <summary>For multigrid, if that is chosen: the <see cref="Multigrid.RigidBodyModes"/> of elasticity.</summary>
    public DenseView<T>? NearNullSpace { get; init; }

    /// <summary>The options for a native call, which holds the lease while it runs.</summary>
    internal unsafe Lease Lease(out AshlarSolveOptions native)
    {
        Lease lease = DenseView<T>.LeaseIfAny(NearNullSpace, out AshlarDenseView modes);
        native = new()
        {
            struct_size = (ulong)sizeof(AshlarSolveOptions),
            tolerance = Tolerance,
            near_null_space = modes,
        };
        return lease;
    }
}

/// <summary>What <c>SparseLinearAlgebra.Solve</c> did.</summary>
/// <param name="Result">How it went. It counts the iterations of every method that was tried.</param>
/// <param name="Description">What was chosen, and why, for people to read.</param>
public sealed record SolveReport(SolveResult Result, string Description);

public static partial class SparseLinearAlgebra
{
    /// <summary>
    /// Solves A x = b by Jacobi's preconditioner, multigrid or factors, whichever suits the matrix. If that stalls, it
    /// goes on to the next. The choice follows from the input and the kind of device alone.
    /// </summary>
    /// <typeparam name="T">Float, double or Complex.</typeparam>
    /// <param name="matrix">A square matrix in any format.</param>
    /// <param name="b">An element for each row.</param>
    /// <param name="x">As many, which need not be set. It may be b.</param>
    /// <param name="options">The tolerance, and what is known; null for the defaults.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <exception cref="InvalidOperationException">The matrix is singular, and no x fits b.</exception>
    /// <remarks>
    /// The Async form runs on a thread of its own, tells <c>progress</c> how it is going, and stops when <c>ct</c> is
    /// cancelled, with x as it was. Its operands must not be used until the task is complete.
    /// </remarks>
    public static SolveReport Solve<T>(
        ISparseMatrix<T> matrix,
        DeviceBuffer<T> b,
        DeviceBuffer<T> x,
        SolveOptions<T>? options = null,
        CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> => SolveWatched(matrix, b, x, options, null, stream, default);

    /// <inheritdoc cref="Solve{T}(ISparseMatrix{T}, DeviceBuffer{T}, DeviceBuffer{T}, SolveOptions{T}, CudaStream)"/>
    public static unsafe SolveReport Solve<T>(
        ISparseMatrix<T> matrix,
        ReadOnlySpan<T> b,
        Span<T> x,
        SolveOptions<T>? options = null,
        CudaStream? stream = null)
        where T : unmanaged, INumberBase<T>
    {
        fixed (T* known = b, unknown = x)
        {
            (nint Start, int Length) from = ((nint)known, b.Length), to = ((nint)unknown, x.Length);
            string description = "";
            AshlarSolveResult outcome = Errors.Get<AshlarSolveResult>(result =>
            {
                using Lease a = MatrixCore<T>.Lease(matrix), queue = CudaStream.Lease(stream);
                using Lease modes = (options ?? new()).Lease(out AshlarSolveOptions native);
                nint text = 0;
                int status = ashlar_solve_host(
                    a, from.Start, from.Length, to.Start, to.Length, (nint)(&native), queue, result, (nint)(&text));
                description = Marshal.PtrToStringUTF8(text) ?? "";
                return status;
            });
            return Logged(new(SolveResult.Of(outcome), description));
        }
    }

    /// <inheritdoc cref="Solve{T}(ISparseMatrix{T}, DeviceBuffer{T}, DeviceBuffer{T}, SolveOptions{T}, CudaStream)"/>
    public static Task<SolveReport> SolveAsync<T>(
        ISparseMatrix<T> matrix,
        DeviceBuffer<T> b,
        DeviceBuffer<T> x,
        SolveOptions<T>? options = null,
        IProgress<SolveResult>? progress = null,
        CudaStream? stream = null,
        CancellationToken ct = default)
        where T : unmanaged, INumberBase<T> =>
        SolveWatch.Start(() => SolveWatched(matrix, b, x, options, progress, stream, ct), ct);

    private static unsafe SolveReport SolveWatched<T>(
        ISparseMatrix<T> matrix,
        DeviceBuffer<T> b,
        DeviceBuffer<T> x,
        SolveOptions<T>? options,
        IProgress<SolveResult>? progress,
        CudaStream? stream,
        CancellationToken ct)
        where T : unmanaged, INumberBase<T>
    {
        string description = "";
        int Export(nint callback, nint context, nint result)
        {
            using Lease a = MatrixCore<T>.Lease(matrix), queue = CudaStream.Lease(stream);
            using Lease known = DeviceBuffer<T>.Lease(b), unknown = DeviceBuffer<T>.Lease(x);
            using Lease modes = (options ?? new()).Lease(out AshlarSolveOptions native);
            nint text = 0;
            int status =
                ashlar_solve(a, known, unknown, (nint)(&native), callback, context, queue, result, (nint)(&text));
            description = Marshal.PtrToStringUTF8(text) ?? "";
            return status;
        }

        SolveResult outcome = SolveWatch.Run(Export, progress, ct);
        return Logged(new(outcome, description));
    }

    private static SolveReport Logged(SolveReport report)
    {
        NVMathLogLevel level = report.Result.Converged ? NVMathLogLevel.Debug : NVMathLogLevel.Warning;
        NVMathLog.Write(level, nameof(Solve), report.Description);
        return report;
    }
}
