namespace NVMathNet.Sparse;

/// <summary>How to solve a least-squares problem.</summary>
public sealed record LeastSquaresOptions
{
    /// <summary>The d of |b - A x|^2 + d^2 |x|^2.</summary>
    public double Damping { get; init; }

    /// <summary>
    /// A solve ends when |r| / |b|, or else the typical cosine between r and a column, is no larger. Until it is set it
    /// reads 0, and is 1e-8, or 1e-5 for float.
    /// </summary>
    public double Tolerance
    {
        get => GivenTolerance ?? 0;
        init => GivenTolerance = value;
    }

    /// <summary>The most iterations, each of which has a product with the matrix and one with its adjoint.</summary>
    public int MaxIterations { get; init; } = 10000;

    /// <summary>
    /// Whether to iterate on columns of length 1, which is faster if they differ widely. Where there are many
    /// solutions, it then gives the shortest in those units. It needs a matrix's entries.
    /// </summary>
    public bool ScaleColumns { get; init; }

    private double? GivenTolerance { get; init; }

    internal unsafe AshlarLeastSquaresOptions ToNative()
    {
        // The native struct gives 0 and -1 meanings of their own.
        ArgumentOutOfRangeException.ThrowIfLessThan(Tolerance, 0);
        ArgumentOutOfRangeException.ThrowIfNegative(MaxIterations);
        return new()
        {
            struct_size = (ulong)sizeof(AshlarLeastSquaresOptions),
            damping = Damping,
            tolerance = GivenTolerance == 0 ? -1 : Tolerance,
            max_iterations = MaxIterations == 0 ? -1 : MaxIterations,
            scale_columns = ScaleColumns ? 1 : 0,
        };
    }
}

public static partial class SparseLinearAlgebra
{
    /// <summary>
    /// Improves the guess in x until |b - A x| is least, by LSMR. From a guess of zero it gives the shortest solution
    /// where there are many. The result has |b - A x| / |b|, which stays large if no x fits b.
    /// </summary>
    /// <typeparam name="T">Float, double or Complex.</typeparam>
    /// <param name="matrix">A matrix of any shape and rank, or an operator that has an adjoint.</param>
    /// <param name="b">An element for each row.</param>
    /// <param name="x">An element for each column.</param>
    /// <param name="options">The damping, and how far to go; null for the defaults.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <remarks>
    /// An Async form runs on a thread of its own, tells <c>progress</c> of each iteration, and stops when <c>ct</c> is
    /// cancelled, with x as it was. Its operands must not be used until the task is complete.
    /// </remarks>
    public static SolveResult LeastSquares<T>(
        ISparseMatrix<T> matrix,
        DeviceBuffer<T> b,
        DeviceBuffer<T> x,
        LeastSquaresOptions? options = null,
        CudaStream? stream = null)
        where T : unmanaged, INumberBase<T>
    {
        using LinearOperator<T> a = LinearOperator.From(matrix);
        return LeastSquares(a, b, x, options, stream);
    }

    /// <inheritdoc cref="LeastSquares{T}(ISparseMatrix{T}, DeviceBuffer{T}, DeviceBuffer{T}, LeastSquaresOptions,
    ///     CudaStream)"/>
    public static SolveResult LeastSquares<T>(
        LinearOperator<T> matrix,
        DeviceBuffer<T> b,
        DeviceBuffer<T> x,
        LeastSquaresOptions? options = null,
        CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> =>
        SolveWatch.Run(LeastSquaresExport(matrix, b, x, options, stream), null, CancellationToken.None);

    /// <inheritdoc cref="LeastSquares{T}(ISparseMatrix{T}, DeviceBuffer{T}, DeviceBuffer{T}, LeastSquaresOptions,
    ///     CudaStream)"/>
    public static async Task<SolveResult> LeastSquaresAsync<T>(
        ISparseMatrix<T> matrix,
        DeviceBuffer<T> b,
        DeviceBuffer<T> x,
        LeastSquaresOptions? options = null,
        IProgress<SolveResult>? progress = null,
        CudaStream? stream = null,
        CancellationToken ct = default)
        where T : unmanaged, INumberBase<T>
    {
        using LinearOperator<T> a = LinearOperator.From(matrix);
        return await LeastSquaresAsync(a, b, x, options, progress, stream, ct).ConfigureAwait(false);
    }

    /// <inheritdoc cref="LeastSquares{T}(ISparseMatrix{T}, DeviceBuffer{T}, DeviceBuffer{T}, LeastSquaresOptions,
    ///     CudaStream)"/>
    public static Task<SolveResult> LeastSquaresAsync<T>(
        LinearOperator<T> matrix,
        DeviceBuffer<T> b,
        DeviceBuffer<T> x,
        LeastSquaresOptions? options = null,
        IProgress<SolveResult>? progress = null,
        CudaStream? stream = null,
        CancellationToken ct = default)
        where T : unmanaged, INumberBase<T> =>
        SolveWatch.Start(() => SolveWatch.Run(LeastSquaresExport(matrix, b, x, options, stream), progress, ct), ct);

    private static unsafe SolveWatch.Export LeastSquaresExport<T>(
        LinearOperator<T> matrix,
        DeviceBuffer<T> b,
        DeviceBuffer<T> x,
        LeastSquaresOptions? options,
        CudaStream? stream)
        where T : unmanaged, INumberBase<T> => (callback, context, result) =>
        {
            AshlarLeastSquaresOptions native = (options ?? new()).ToNative();
            using Lease a = LinearOperator<T>.Lease(matrix), queue = CudaStream.Lease(stream);
            using Lease known = DeviceBuffer<T>.Lease(b), unknown = DeviceBuffer<T>.Lease(x);
            return ashlar_least_squares(a, known, unknown, (nint)(&native), callback, context, queue, result);
        };
}
