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
    /// Lifts the default limit on a read's memory, which is 128 MiB and 256 bytes for each byte of the file as it is
    /// stored.
    /// </summary>
    public bool TrustSizes { get; init; }

    /// <summary>
    /// The most memory that the read may take, in place of the default limit. It holds even if sizes are trusted.
    /// </summary>
    /// <exception cref="ArgumentOutOfRangeException">It is not positive.</exception>
    public long? MaxBytes
    {
        get;
        init
        {
            ArgumentOutOfRangeException.ThrowIfLessThan(value ?? 1, 1, nameof(MaxBytes));
            field = value;
        }
    }
}
