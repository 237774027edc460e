namespace NVMathNet.Sparse;

/// <summary>How <see cref="CsrLightKernel.Init"/> sets the number of threads on a segment.</summary>
public enum LightThreadsMapping
{
    /// <summary>It keeps the number.</summary>
    Constant = ASHLAR_MAPPING_CONSTANT,

    /// <summary>It takes the least of 2, 4, 8, 16 and 32 that is at least the mean length, or else 32.</summary>
    Automatic = ASHLAR_MAPPING_AUTOMATIC,

    /// <summary>The same rule, under the name that LightSpMV gave it.</summary>
    AutomaticLightSpMV = ASHLAR_MAPPING_AUTOMATIC_LIGHT_SPMV,
}

/// <summary>A reduction that knows its identity. Integers wrap, and a NaN wins a minimum or a maximum.</summary>
public enum SegmentReduction
{
    /// <summary>The sum.</summary>
    Sum = ASHLAR_REDUCE_SUM,

    /// <summary>The product.</summary>
    Product = ASHLAR_REDUCE_PRODUCT,

    /// <summary>
    /// The least; for an empty segment, infinity or the type's largest value. Not for complex numbers.
    /// </summary>
    Min = ASHLAR_REDUCE_MIN,

    /// <summary>
    /// The greatest; for an empty segment, minus infinity or the type's least value. Not for complex numbers.
    /// </summary>
    Max = ASHLAR_REDUCE_MAX,

    /// <summary>The sum of magnitudes.</summary>
    AbsSum = ASHLAR_REDUCE_ABS_SUM,

    /// <summary>The greatest magnitude.</summary>
    AbsMax = ASHLAR_REDUCE_ABS_MAX,

    /// <summary>The sum of squared magnitudes.</summary>
    SumOfSquares = ASHLAR_REDUCE_SUM_OF_SQUARES,
}
