namespace NVMathNet.Sparse;

/// <summary>A sparse matrix in any of the library's formats. Only the library implements it.</summary>
/// <typeparam name="T">float, double, <see cref="Half"/> or <see cref="Complex"/>.</typeparam>
public interface ISparseMatrix<T> : IDisposable
    where T : unmanaged, INumberBase<T>
{
    /// <summary>The number of rows.</summary>
    long Rows { get; }

    /// <summary>The number of columns.</summary>
    long Cols { get; }

    /// <summary>The device that holds the matrix.</summary>
    CudaDevice Device { get; }

    internal MatrixCore<T> Core { get; }
}
