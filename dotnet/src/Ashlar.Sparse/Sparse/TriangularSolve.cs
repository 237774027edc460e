namespace NVMathNet.Sparse;

/// <summary>A part of a square matrix, with its diagonal.</summary>
public enum SparseTriangle
{
    /// <summary>On and below the diagonal.</summary>
    Lower,

    /// <summary>On and above the diagonal.</summary>
    Upper,
}

/// <summary>What a triangle has on its diagonal.</summary>
public enum SparseDiagonal
{
    /// <summary>The stored values.</summary>
    NonUnit,

    /// <summary>Ones, whatever is stored.</summary>
    Unit,
}

/// <summary>One call of op(A) C = alpha B, where A is a triangle.</summary>
internal readonly struct TriangularSolve<T>(
    MatrixCore<T> matrix,
    DenseView<T> b,
    DenseView<T> c,
    bool isVector,
    SparseTriangle triangle,
    SparseDiagonal diagonal,
    T? alpha,
    int operation,
    CudaStream? stream)
    : IQueuedCall
    where T : unmanaged, INumberBase<T>
{
    public CudaStream Stream => stream ?? matrix.Device.DefaultStream;

    public bool TouchesExposedMemory => matrix.IsExposed || b.Buffer.IsExposed || c.Buffer.IsExposed;

    public int Call()
    {
        using Lease source = matrix.Lease(), queue = CudaStream.Lease(stream);
        using Lease input = DenseView<T>.Lease(b, out AshlarDenseView known, isVector ? "x" : "b");
        using Lease output = DenseView<T>.Lease(c, out AshlarDenseView unknown, isVector ? "y" : "c");
        AshlarScalar factor = Element<T>.Scalar(alpha ?? T.One);
        return isVector
            ? ashlar_spsv(source, input, output, factor, (int)triangle, (int)diagonal, operation, queue)
            : ashlar_spsm(source, known, unknown, factor, (int)triangle, (int)diagonal, operation, queue);
    }
}
