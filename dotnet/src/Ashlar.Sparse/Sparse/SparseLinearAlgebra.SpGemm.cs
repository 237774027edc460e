using System.Runtime.CompilerServices;

namespace NVMathNet.Sparse;

public static partial class SparseLinearAlgebra
{
    /// <summary>
    /// A new matrix that is alpha A B, with sorted, unique columns. A sum that cancels stays as a stored zero.
    /// </summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="a">A.</param>
    /// <param name="b">B, with as many rows as A has columns.</param>
    /// <param name="alpha">The factor of the product; null for 1.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <exception cref="ArgumentException">
    /// A factor does not fit or is malformed, or the result would have more than 2^31 - 1 entries.
    /// </exception>
    public static CsrMatrix<T> SpGemm<T>(CsrMatrix<T> a, CsrMatrix<T> b, T? alpha = null, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> => new(Multiply(a, b, null, alpha, stream));

    /// <summary>
    /// A new matrix in blocks that is alpha A B. Its blocks have the rows of A's and the columns of B's, and are laid
    /// out as A's are.
    /// </summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="a">A.</param>
    /// <param name="b">B, with as many rows as A has columns, in all and in a block.</param>
    /// <param name="alpha">The factor of the product; null for 1.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <exception cref="ArgumentException">
    /// A factor does not fit or is malformed, or the result would have more than 2^31 - 1 blocks.
    /// </exception>
    [OverloadResolutionPriority(-1)]
    public static BsrMatrix<T> SpGemm<T>(BsrMatrix<T> a, BsrMatrix<T> b, T? alpha = null, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> => new(Multiply(a, b, null, alpha, stream));

    /// <summary>
    /// Does what <c>SpGemm</c> does. The size of the result has to be waited for, so the task is complete when it is
    /// returned.
    /// </summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="a">A.</param>
    /// <param name="b">B, with as many rows as A has columns.</param>
    /// <param name="alpha">The factor of the product; null for 1.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <param name="ct">If it is already cancelled, nothing is done.</param>
    public static Task<CsrMatrix<T>> SpGemmAsync<T>(
        CsrMatrix<T> a, CsrMatrix<T> b, T? alpha = null, CudaStream? stream = null, CancellationToken ct = default)
        where T : unmanaged, INumberBase<T> =>
        ct.IsCancellationRequested ? Task.FromCanceled<CsrMatrix<T>>(ct) : Task.FromResult(SpGemm(a, b, alpha, stream));

    /// <summary>
    /// A new matrix that is A B at the stored positions of a mask, sorted, with zeros where A B has no entry.
    /// </summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="a">A.</param>
    /// <param name="b">B, with as many rows as A has columns.</param>
    /// <param name="mask">A matrix with the sizes of the product. Its values play no part.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static CsrMatrix<T> MaskedSpGemm<T>(
        CsrMatrix<T> a, CsrMatrix<T> b, CsrMatrix<T> mask, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> =>
            new(Multiply(a, b, mask ?? throw new ArgumentNullException(nameof(mask)), null, stream));

    private static MatrixCore<T> Multiply<T>(
        ISparseMatrix<T> a, ISparseMatrix<T> b, CsrMatrix<T>? mask, T? alpha, CudaStream? stream)
        where T : unmanaged, INumberBase<T> => new(result =>
        {
            using Lease first = MatrixCore<T>.Lease(a), second = MatrixCore<T>.Lease(b);
            using Lease positions = mask is null ? default : MatrixCore<T>.Lease(mask);
            using Lease queue = CudaStream.Lease(stream);
            return ashlar_spgemm(first, second, positions, Element<T>.Scalar(alpha ?? T.One), queue, result);
        });
}
