using System.Text;

namespace NVMathNet.Sparse;

/// <summary>Matrix Market files.</summary>
public static class MatrixMarket
{
    /// <summary>
    /// Reads a coordinate file, gzipped or not, of any field and symmetry, to the current device. A stored
    /// triangle is mirrored, repeated entries are summed, and a pattern's entries are 1.
    /// </summary>
    /// <typeparam name="T">float, double, <see cref="Half"/> or <see cref="Complex"/>.</typeparam>
    /// <param name="path">The file.</param>
    /// <exception cref="InvalidDataException">The file is malformed, or has a value that <typeparamref name="T"/> cannot hold.</exception>
    /// <exception cref="IOException">The file cannot be read.</exception>
    public static unsafe CsrMatrix<T> Read<T>(string path)
        where T : unmanaged, INumberBase<T>
    {
        // This refuses a null or empty path, and one with a zero character, which would cut it short.
        byte[] bytes = Encoding.UTF8.GetBytes(Path.GetFullPath(path) + '\0');
        return new(new MatrixCore<T>(matrix =>
        {
            fixed (byte* text = bytes)
            {
                return ashlar_matrix_market_read(CudaDevice.GetCurrent().Code, Element<T>.Code, (nint)text, matrix);
            }
        }));
    }
}
