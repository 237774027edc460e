namespace NVMathNet.Interop;

/// <summary>The orderings by which a direct solver can reduce fill.</summary>
public enum CuDssReorderingAlg
{
    /// <summary>The solver's own choice.</summary>
    Default,

    /// <summary>Block triangular form, then column approximate minimum degree.</summary>
    BtfColamd,

    /// <summary>Column approximate minimum degree.</summary>
    Colamd,

    /// <summary>Approximate minimum degree.</summary>
    Amd,

    /// <summary>Nested dissection.</summary>
    NestedDissection,
}
