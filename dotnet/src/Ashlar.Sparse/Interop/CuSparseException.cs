namespace NVMathNet.Interop;

/// <summary>
/// What NVMath.Net throws when a sparse operation fails. It exists so that code that catches it compiles;
/// Ashlar throws the standard exceptions and <see cref="CudaException"/>.
/// </summary>
/// <param name="code">The status number.</param>
/// <param name="message">What went wrong.</param>
public sealed class CuSparseException(int code, string message) : Exception(message)
{
    /// <summary>The status number.</summary>
    public int ErrorCode { get; } = code;
}
