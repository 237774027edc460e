namespace NVMathNet.Sparse;

/// <summary>How far a read has come, in the bytes of the file as it is stored.</summary>
/// <param name="BytesRead">The bytes read so far.</param>
/// <param name="TotalBytes">The size of the file, if it is known.</param>
public readonly record struct ReadProgress(long BytesRead, long? TotalBytes);

/// <summary>Options for reading any kind of file.</summary>
public sealed record ReadOptions
{
    /// <summary>Told at the start, after every 256 KiB, and at the end.</summary>
    public IProgress<ReadProgress>? Progress { get; init; }

    /// <summary>
    /// Accepts sizes that need far more memory than the file's entries do. Without it, rows and dense values may
    /// number 2^24 plus 64 for each entry.
    /// </summary>
    public bool TrustSizes { get; init; }
}
