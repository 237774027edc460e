namespace NVMathNet.Sparse;

public static partial class SparseMatrix
{
    /// <summary>The identity, on the current device.</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="n">The number of rows and of columns.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static CsrMatrix<T> Identity<T>(long n, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> => new(new MatrixCore<T>(result =>
        {
            using Lease queue = CudaStream.Lease(stream);
            return ashlar_csr_identity(CudaDevice.GetCurrent().Code, Element<T>.Code, n, queue, result);
        }));

    /// <summary>A new square matrix with a copy of these values on its diagonal.</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="values">The diagonal. Its zeros are stored too.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static CsrMatrix<T> Diagonal<T>(DeviceBuffer<T> values, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> => new(new MatrixCore<T>(result =>
        {
            using Lease diagonal = DeviceBuffer<T>.Lease(values), queue = CudaStream.Lease(stream);
            return ashlar_csr_from_diagonal(diagonal, queue, result);
        }));

    /// <summary>A new matrix that is alpha A + beta B. A sum that cancels stays as a stored zero.</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="alpha">The factor of A.</param>
    /// <param name="a">A, in any format.</param>
    /// <param name="beta">The factor of B.</param>
    /// <param name="b">B, in any format, with the sizes of A.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <exception cref="ArgumentException">
    /// A term does not fit or is malformed, or the result would have more than 2^31 - 1 entries.
    /// </exception>
    public static CsrMatrix<T> Add<T>(
        T alpha, ISparseMatrix<T> a, T beta, ISparseMatrix<T> b, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> => new(Sum(alpha, a, beta, b, ASHLAR_FORMAT_CSR, stream));

    /// <summary>A new matrix in blocks that is alpha A + beta B. Its blocks are laid out as A's are.</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="alpha">The factor of A.</param>
    /// <param name="a">A.</param>
    /// <param name="beta">The factor of B.</param>
    /// <param name="b">B, with the sizes of A and blocks of the same shape.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <exception cref="ArgumentException">
    /// A term does not fit or is malformed, or the result would have more than 2^31 - 1 blocks.
    /// </exception>
    public static BsrMatrix<T> Add<T>(T alpha, BsrMatrix<T> a, T beta, BsrMatrix<T> b, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> => new(Sum(alpha, a, beta, b, ASHLAR_FORMAT_BSR, stream));

    /// <summary>A new matrix that is made of others, such as [[H, J'], [J, null]].</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="blocks">The matrices, row by row. Null stands for zeros. Each row and each column of them needs a
    /// matrix to give its size.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <exception cref="ArgumentException">
    /// The matrices do not fit together, or the result would have more than 2^31 - 1 entries.
    /// </exception>
    public static unsafe CsrMatrix<T> Block<T>(ISparseMatrix<T>?[][] blocks, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T>
    {
        ArgumentNullException.ThrowIfNull(blocks);
        if (blocks.Any(row => row is null || row.Length != blocks[0].Length))
        {
            throw new ArgumentException("The rows of blocks must all have the same length.", nameof(blocks));
        }

        int cols = blocks.Length == 0 ? 0 : blocks[0].Length;
        nint[] handles = [.. blocks.SelectMany(row => row).Select(Handle)];
        var whole = new MatrixCore<T>(result =>
        {
            using Lease queue = CudaStream.Lease(stream);
            fixed (nint* listed = handles)
            {
                return ashlar_csr_from_blocks(blocks.Length, cols, (nint)listed, queue, result);
            }
        });
        GC.KeepAlive(blocks);
        return new(whole);

        // If another thread disposes a matrix after this, the native library refuses its handle.
        static nint Handle(ISparseMatrix<T>? block)
        {
            using Lease lease = block is null ? default : MatrixCore<T>.Lease(block, nameof(blocks));
            return lease.Value;
        }
    }

    /// <summary>A new matrix in which each entry of A is multiplied by all of B.</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="a">A.</param>
    /// <param name="b">B.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <exception cref="ArgumentException">The result would have more than 2^31 - 1 rows, columns or
    /// entries.</exception>
    public static CsrMatrix<T> Kronecker<T>(ISparseMatrix<T> a, ISparseMatrix<T> b, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> => new(new MatrixCore<T>(result =>
        {
            using Lease first = MatrixCore<T>.Lease(a), second = MatrixCore<T>.Lease(b);
            using Lease queue = CudaStream.Lease(stream);
            return ashlar_matrix_kronecker(first, second, queue, result);
        }));

    private static MatrixCore<T> Sum<T>(
        T alpha, ISparseMatrix<T> a, T beta, ISparseMatrix<T> b, int format, CudaStream? stream)
        where T : unmanaged, INumberBase<T> => new(result =>
        {
            using Lease first = MatrixCore<T>.Lease(a), second = MatrixCore<T>.Lease(b);
            using Lease queue = CudaStream.Lease(stream);
            return ashlar_matrix_add(
                Element<T>.Scalar(alpha), first, Element<T>.Scalar(beta), second, format, queue, result);
        });
}
