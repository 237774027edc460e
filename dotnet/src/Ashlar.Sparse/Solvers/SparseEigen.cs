namespace NVMathNet.Sparse;

/// <summary>
/// Eigenpairs of symmetric and Hermitian problems, and singular triplets. Each call chooses its methods, and one device
/// gives the same bits every time. Not converging is no exception: look at the result's status. A matrix that is not
/// Hermitian, or a mass that is indefinite, is an <see cref="ArgumentException"/>.
/// </summary>
/// <remarks>
/// An Async form runs on a thread of its own, tells <c>progress</c> of each iteration, and stops when <c>ct</c> is
/// cancelled. Its operands must not be written or disposed until the task is complete.
/// </remarks>
public static partial class SparseEigen
{
    /// <summary>The lowest eigenpairs of K x = l M x, such as the first modes of a structure.</summary>
    /// <typeparam name="T">Float, double or Complex.</typeparam>
    /// <param name="matrix">K, which is symmetric or Hermitian. Both triangles are stored.</param>
    /// <param name="count">The number of pairs, from 1 to 1,000.</param>
    /// <param name="mass">M, which is also semidefinite; null for the identity.</param>
    /// <param name="options">How far to go; null for the defaults.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static EigenResult<T> Lowest<T>(
        ISparseMatrix<T> matrix,
        int count,
        ISparseMatrix<T>? mass = null,
        EigenOptions<T>? options = null,
        CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> =>
        Pairs(matrix, mass, ASHLAR_EIGEN_LOWEST, 0, new(count, options, stream));

    /// <inheritdoc cref="Lowest{T}(ISparseMatrix{T}, int, ISparseMatrix{T}, EigenOptions{T}, CudaStream)"/>
    public static EigenResult<T> Lowest<T>(
        LinearOperator<T> matrix,
        int count,
        LinearOperator<T>? mass = null,
        EigenOptions<T>? options = null,
        CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> =>
        Spectrum<T>.Pairs(matrix, mass, ASHLAR_EIGEN_LOWEST, 0, new(count, options, stream));

    /// <summary>The highest eigenpairs of K x = l M x.</summary>
    /// <typeparam name="T">Float, double or Complex.</typeparam>
    /// <param name="matrix">K, which is symmetric or Hermitian. Both triangles are stored.</param>
    /// <param name="count">The number of pairs, from 1 to 1,000.</param>
    /// <param name="mass">M, which is also definite; null for the identity.</param>
    /// <param name="options">How far to go; null for the defaults.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static EigenResult<T> Highest<T>(
        ISparseMatrix<T> matrix,
        int count,
        ISparseMatrix<T>? mass = null,
        EigenOptions<T>? options = null,
        CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> =>
        Pairs(matrix, mass, ASHLAR_EIGEN_HIGHEST, 0, new(count, options, stream));

    /// <inheritdoc cref="Highest{T}(ISparseMatrix{T}, int, ISparseMatrix{T}, EigenOptions{T}, CudaStream)"/>
    public static EigenResult<T> Highest<T>(
        LinearOperator<T> matrix,
        int count,
        LinearOperator<T>? mass = null,
        EigenOptions<T>? options = null,
        CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> =>
        Spectrum<T>.Pairs(matrix, mass, ASHLAR_EIGEN_HIGHEST, 0, new(count, options, stream));

    /// <summary>The eigenpairs of K x = l M x that are nearest to a shift, on either side of it.</summary>
    /// <typeparam name="T">Float, double or Complex.</typeparam>
    /// <param name="matrix">K, which is symmetric or Hermitian. Both triangles are stored.</param>
    /// <param name="shift">It may be an eigenvalue itself.</param>
    /// <param name="count">The number of pairs, from 1 to 1,000.</param>
    /// <param name="mass">M, which is also semidefinite; null for the identity.</param>
    /// <param name="options">How far to go; null for the defaults.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static EigenResult<T> Nearest<T>(
        ISparseMatrix<T> matrix,
        double shift,
        int count,
        ISparseMatrix<T>? mass = null,
        EigenOptions<T>? options = null,
        CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> =>
        Pairs(matrix, mass, ASHLAR_EIGEN_NEAREST, shift, new(count, options, stream));

    /// <summary>The largest singular triplets.</summary>
    /// <typeparam name="T">Float, double or Complex.</typeparam>
    /// <param name="matrix">A matrix of any shape, or an operator that has an adjoint.</param>
    /// <param name="count">The number of triplets, from 1 to 1,000.</param>
    /// <param name="options">How far to go; null for the defaults.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static SvdResult<T> Svd<T>(
        ISparseMatrix<T> matrix,
        int count,
        EigenOptions<T>? options = null,
        CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> =>
        Triplets(matrix, new(count, options, stream));

    /// <inheritdoc cref="Svd{T}(ISparseMatrix{T}, int, EigenOptions{T}, CudaStream)"/>
    public static SvdResult<T> Svd<T>(
        LinearOperator<T> matrix,
        int count,
        EigenOptions<T>? options = null,
        CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> =>
        Spectrum<T>.Triplets(matrix, new(count, options, stream));

    private static EigenResult<T> Pairs<T>(
        ISparseMatrix<T> matrix, ISparseMatrix<T>? mass, int wanted, double shift, EigenCall<T> call)
        where T : unmanaged, INumberBase<T>
    {
        using LinearOperator<T> k = LinearOperator.From(matrix);
        using LinearOperator<T>? m = mass is null ? null : LinearOperator.From(mass);
        return Spectrum<T>.Pairs(k, m, wanted, shift, call);
    }

    private static SvdResult<T> Triplets<T>(ISparseMatrix<T> matrix, EigenCall<T> call)
        where T : unmanaged, INumberBase<T>
    {
        using LinearOperator<T> a = LinearOperator.From(matrix);
        return Spectrum<T>.Triplets(a, call);
    }
}
