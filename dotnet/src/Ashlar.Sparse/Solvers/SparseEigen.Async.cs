namespace NVMathNet.Sparse;

public static partial class SparseEigen
{
    /// <inheritdoc cref="Lowest{T}(ISparseMatrix{T}, int, ISparseMatrix{T}, EigenOptions{T}, CudaStream)"/>
    public static Task<EigenResult<T>> LowestAsync<T>(
        ISparseMatrix<T> matrix,
        int count,
        ISparseMatrix<T>? mass = null,
        EigenOptions<T>? options = null,
        IProgress<SolveResult>? progress = null,
        CudaStream? stream = null,
        CancellationToken ct = default)
        where T : unmanaged, INumberBase<T> =>
        SolveWatch.Start(
            () => Pairs(matrix, mass, ASHLAR_EIGEN_LOWEST, 0, new(count, options, stream, progress, ct)),
            ct);

    /// <inheritdoc cref="Lowest{T}(ISparseMatrix{T}, int, ISparseMatrix{T}, EigenOptions{T}, CudaStream)"/>
    public static Task<EigenResult<T>> LowestAsync<T>(
        LinearOperator<T> matrix,
        int count,
        LinearOperator<T>? mass = null,
        EigenOptions<T>? options = null,
        IProgress<SolveResult>? progress = null,
        CudaStream? stream = null,
        CancellationToken ct = default)
        where T : unmanaged, INumberBase<T> =>
        SolveWatch.Start(
            () => Spectrum<T>.Pairs(matrix, mass, ASHLAR_EIGEN_LOWEST, 0, new(count, options, stream, progress, ct)),
            TokenToStart(matrix, ct));

    /// <inheritdoc cref="Highest{T}(ISparseMatrix{T}, int, ISparseMatrix{T}, EigenOptions{T}, CudaStream)"/>
    public static Task<EigenResult<T>> HighestAsync<T>(
        ISparseMatrix<T> matrix,
        int count,
        ISparseMatrix<T>? mass = null,
        EigenOptions<T>? options = null,
        IProgress<SolveResult>? progress = null,
        CudaStream? stream = null,
        CancellationToken ct = default)
        where T : unmanaged, INumberBase<T> =>
        SolveWatch.Start(
            () => Pairs(matrix, mass, ASHLAR_EIGEN_HIGHEST, 0, new(count, options, stream, progress, ct)),
            ct);

    /// <inheritdoc cref="Highest{T}(ISparseMatrix{T}, int, ISparseMatrix{T}, EigenOptions{T}, CudaStream)"/>
    public static Task<EigenResult<T>> HighestAsync<T>(
        LinearOperator<T> matrix,
        int count,
        LinearOperator<T>? mass = null,
        EigenOptions<T>? options = null,
        IProgress<SolveResult>? progress = null,
        CudaStream? stream = null,
        CancellationToken ct = default)
        where T : unmanaged, INumberBase<T> =>
        SolveWatch.Start(
            () => Spectrum<T>.Pairs(matrix, mass, ASHLAR_EIGEN_HIGHEST, 0, new(count, options, stream, progress, ct)),
            TokenToStart(matrix, ct));

    /// <inheritdoc cref="Nearest{T}(ISparseMatrix{T}, double, int, ISparseMatrix{T}, EigenOptions{T}, CudaStream)"/>
    public static Task<EigenResult<T>> NearestAsync<T>(
        ISparseMatrix<T> matrix,
        double shift,
        int count,
        ISparseMatrix<T>? mass = null,
        EigenOptions<T>? options = null,
        IProgress<SolveResult>? progress = null,
        CudaStream? stream = null,
        CancellationToken ct = default)
        where T : unmanaged, INumberBase<T> =>
        SolveWatch.Start(
            () => Pairs(matrix, mass, ASHLAR_EIGEN_NEAREST, shift, new(count, options, stream, progress, ct)),
            ct);

    /// <inheritdoc cref="Svd{T}(ISparseMatrix{T}, int, EigenOptions{T}, CudaStream)"/>
    public static Task<SvdResult<T>> SvdAsync<T>(
        ISparseMatrix<T> matrix,
        int count,
        EigenOptions<T>? options = null,
        IProgress<SolveResult>? progress = null,
        CudaStream? stream = null,
        CancellationToken ct = default)
        where T : unmanaged, INumberBase<T> =>
        SolveWatch.Start(
            () => Triplets(matrix, new(count, options, stream, progress, ct)),
            ct);

    /// <inheritdoc cref="Svd{T}(ISparseMatrix{T}, int, EigenOptions{T}, CudaStream)"/>
    public static Task<SvdResult<T>> SvdAsync<T>(
        LinearOperator<T> matrix,
        int count,
        EigenOptions<T>? options = null,
        IProgress<SolveResult>? progress = null,
        CudaStream? stream = null,
        CancellationToken ct = default)
        where T : unmanaged, INumberBase<T> =>
        SolveWatch.Start(
            () => Spectrum<T>.Triplets(matrix, new(count, options, stream, progress, ct)),
            ct);

    /// <summary>Other ranks wait for the work, so it must start even if it is only to be cancelled.</summary>
    private static CancellationToken TokenToStart<T>(LinearOperator<T>? matrix, CancellationToken ct)
        where T : unmanaged, INumberBase<T> => matrix?.Ranks is null ? ct : default;
}
