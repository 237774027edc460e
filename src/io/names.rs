//! What messages call the options of a read, in the caller's language.

pub(crate) struct Names {
    pub max_bytes: &'static str,
    pub trust_sizes: &'static str,
    pub read_table: &'static str,
    pub source: &'static str,
    pub target: &'static str,
    pub weight: &'static str,
    pub has_header: &'static str,
    pub delimiter: &'static str,
    pub bipartite: &'static str,
    pub named_vertices: &'static str,
    pub decimal_comma: &'static str,
    pub text_format: &'static str,
    pub read_npz: &'static str,
}

pub(crate) const RUST: Names = Names {
    max_bytes: "Source::with_max_bytes",
    trust_sizes: "Source::trusting_sizes",
    read_table: "EdgeList::read_table",
    source: "EdgeTableOptions::source",
    target: "EdgeTableOptions::target",
    weight: "EdgeTableOptions::weight",
    has_header: "EdgeTableOptions::has_header",
    delimiter: "EdgeTableOptions::delimiter",
    bipartite: "EdgeTableOptions::bipartite",
    named_vertices: "EdgeTableOptions::named_vertices",
    decimal_comma: "EdgeTableOptions::decimal_comma",
    text_format: "EdgeListFormat::Text",
    read_npz: "read_npz",
};

pub(crate) const C: Names = Names {
    max_bytes: "AshlarLimitedSource.max_bytes",
    trust_sizes: "ASHLAR_SOURCE_TRUST_SIZES",
    read_table: "ashlar_edge_list_read_table",
    source: "AshlarEdgeTable.source",
    target: "AshlarEdgeTable.target",
    weight: "AshlarEdgeTable.weight",
    has_header: "AshlarEdgeTable.header",
    delimiter: "AshlarEdgeTable.delimiter",
    bipartite: "ASHLAR_TABLE_BIPARTITE",
    named_vertices: "ASHLAR_TABLE_NAMED_VERTICES",
    decimal_comma: "ASHLAR_TABLE_DECIMAL_COMMA",
    text_format: "ASHLAR_EDGES_TEXT",
    read_npz: "ashlar_npz_read",
};

pub(crate) const CSHARP: Names = Names {
    max_bytes: "ReadOptions.MaxBytes",
    trust_sizes: "ReadOptions.TrustSizes",
    read_table: "EdgeList.ReadTable",
    source: "EdgeTableOptions.Source",
    target: "EdgeTableOptions.Target",
    weight: "EdgeTableOptions.Weight",
    has_header: "EdgeTableOptions.HasHeader",
    delimiter: "EdgeTableOptions.Delimiter",
    bipartite: "EdgeTableOptions.Bipartite",
    named_vertices: "EdgeTableOptions.NamedVertices",
    decimal_comma: "EdgeTableOptions.DecimalComma",
    text_format: "EdgeListFormat.Text",
    read_npz: "Npz.Read",
};
