namespace NVMathNet.Sparse;

/// <summary>How a file lists edges. Any of them may be gzipped.</summary>
public enum EdgeListFormat
{
    /// <summary>
    /// <see cref="Bel"/> if the path ends in .bel; <see cref="MatrixMarket"/> if there is a banner;
    /// <see cref="GraphChallenge"/> if the path ends in .tsv and each line is two ids and a weight of 1;
    /// otherwise <see cref="Text"/>.
    /// </summary>
    Auto = ASHLAR_EDGES_AUTO,

    /// <summary>
    /// SNAP text or CSV: the source, the target and any other fields, unless a header names them otherwise.
    /// </summary>
    Text = ASHLAR_EDGES_TEXT,

    /// <summary>Text with the target first and the source second.</summary>
    GraphChallenge = ASHLAR_EDGES_GRAPH_CHALLENGE,

    /// <summary>Records of three little-endian 64-bit integers: the target, the source and a weight.</summary>
    Bel = ASHLAR_EDGES_BEL,

    /// <summary>
    /// A square matrix, whose vertices count from 1 and all exist. A symmetric file has each edge in both directions.
    /// </summary>
    MatrixMarket = ASHLAR_EDGES_MATRIX_MARKET,
}

/// <summary>Where a table has its edges. What is left unset must be clear from the first lines.</summary>
public sealed record EdgeTableOptions
{
    /// <summary>The name of the sources' column or, with no header, its number from 0.</summary>
    public string? Source { get; init; }

    /// <summary>The same for the targets. Give both or neither.</summary>
    public string? Target { get; init; }

    /// <summary>The same for the weights. Without it none are read.</summary>
    public string? Weight { get; init; }

    /// <summary>Whether the first record names the columns.</summary>
    public bool? HasHeader { get; init; }

    /// <summary>The ASCII character between fields. A space stands for any run of spaces and tabs.</summary>
    public char? Delimiter { get; init; }

    /// <summary>Whether sources and targets are different things, even where their ids are equal.</summary>
    public bool Bipartite { get; init; }

    /// <summary>Whether vertices are names even where they look like numbers, as 007 does.</summary>
    public bool NamedVertices { get; init; }

    /// <summary>Whether weights have a decimal comma, and no point.</summary>
    public bool DecimalComma { get; init; }
}
