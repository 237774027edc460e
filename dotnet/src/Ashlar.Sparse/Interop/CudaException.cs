namespace NVMathNet.Interop;

/// <summary>A device is missing, has run out of memory, or has failed.</summary>
public sealed class CudaException : Exception
{
    /// <summary>Creates the exception.</summary>
    /// <param name="code">CUDA's number for the error.</param>
    /// <param name="message">What went wrong.</param>
    public CudaException(CudaError code, string message)
        : base(message) => ErrorCode = code;

    /// <summary>Creates the exception with its cause.</summary>
    /// <param name="code">CUDA's number for the error.</param>
    /// <param name="message">What went wrong.</param>
    /// <param name="inner">The cause.</param>
    public CudaException(CudaError code, string message, Exception inner)
        : base(message, inner) => ErrorCode = code;

    /// <summary>CUDA's number for the error.</summary>
    public CudaError ErrorCode { get; }
}
