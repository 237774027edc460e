namespace NVMathNet;

/// <summary>
/// Products of tall, thin dense matrices of float, double, Half or Complex, in either layout. They repeat to the bit.
/// </summary>
public static class DenseOps
{
    /// <summary>Queues C = alpha A B + beta C, or the same with the conjugate transpose of A.</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="a">A.</param>
    /// <param name="b">B.</param>
    /// <param name="c">C, which overlaps neither factor. It is not read when beta is 0.</param>
    /// <param name="alpha">The factor of the product.</param>
    /// <param name="beta">The factor of C.</param>
    /// <param name="adjointA">Whether to multiply by the conjugate transpose of A.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <exception cref="ArgumentException">The sizes do not fit, or C overlaps a factor.</exception>
    public static void Multiply<T>(
        DenseView<T> a, DenseView<T> b, DenseView<T> c, T alpha, T beta, bool adjointA = false,
        CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> => Errors.Run(() =>
        {
            Element<T>.RequireScalar();
            using Lease first = DenseView<T>.Lease(a, out AshlarDenseView left);
            using Lease second = DenseView<T>.Lease(b, out AshlarDenseView right);
            using Lease third = DenseView<T>.Lease(c, out AshlarDenseView result), queue = CudaStream.Lease(stream);
            return ashlar_dense_multiply(
                left, right, result, Element<T>.Scalar(alpha), Element<T>.Scalar(beta), adjointA ? 1 : 0, queue);
        });

    /// <summary>
    /// Replaces A with the Q of A = Q R, and waits. A column that depends on those before it becomes some other
    /// direction, so the columns are always orthonormal.
    /// </summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="a">A, with finite values, at most 512 columns, and at least as many rows.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <exception cref="ArgumentException">A is not so.</exception>
    public static void Orthonormalize<T>(DenseView<T> a, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> => Errors.Run(() =>
        {
            Element<T>.RequireScalar();
            using Lease values = DenseView<T>.Lease(a, out AshlarDenseView view), queue = CudaStream.Lease(stream);
            return ashlar_dense_orthonormalize(view, queue);
        });
}
