namespace NVMathNet.Sparse;

/// <summary>What is done to a matrix before it multiplies.</summary>
public enum MatrixOperation
{
    /// <summary>The matrix as it is.</summary>
    None = ASHLAR_OPERATION_NONE,

    /// <summary>The transpose. Plans refuse it with <see cref="NotSupportedException"/>.</summary>
    Transpose = ASHLAR_OPERATION_TRANSPOSE,

    /// <summary>The conjugate transpose. Plans refuse it with <see cref="NotSupportedException"/>.</summary>
    ConjugateTranspose = ASHLAR_OPERATION_CONJUGATE_TRANSPOSE,
}

/// <summary>How an <see cref="SpmvPlan{T}"/> is to multiply.</summary>
public sealed record SpmvOptions
{
    /// <summary>What is done to the matrix first.</summary>
    public MatrixOperation Operation { get; init; }
}
