using System.Text;

namespace NVMathNet.Tests;

public class TableTests
{
    private static MemoryStream Text(string text) => new(Encoding.UTF8.GetBytes(text));

    [Fact]
    public void ATableGivesNamesEndsAndWeights()
    {
        var table = new EdgeTableOptions { Source = "wer", Target = "was", Weight = "größe", Bipartite = true };
        table = table with { DecimalComma = true };
        var list = EdgeList.ReadTable(Text("was;größe;wer\n\"a;b\";2,5;Zoë\n\"a;b\";1;Al\n"), table);
        Assert.Equal(["Al", "Zoë", "a;b"], list.VertexNames);
        Assert.Equal([1, 0], list.Sources.ToArray());
        Assert.Equal([2, 2], list.Targets.ToArray());
        Assert.Equal(2, list.SourceVertexCount);
        using CsrMatrix<double> a = list.ToWeightedCsr<double>();
        Assert.Equal([1, 2.5], a.Values.ToArray());

        var numbered = EdgeList.ReadTable(Text("5:3"), new() { HasHeader = false, Delimiter = ':' });
        Assert.Equal([3, 5], numbered.VertexIds.ToArray());
        Assert.Null(numbered.VertexNames);
        Assert.Equal(["03", "5"], EdgeList.ReadTable(Text("5,03"), new() { NamedVertices = true }).VertexNames);
        Assert.Null(numbered.SourceVertexCount);
        Assert.Throws<ArgumentException>("table", () => EdgeList.ReadTable(Text("1,2"), new() { Source = "0" }));
    }

    [Fact]
    public void RefusalsNameOptionsAsCSharpSpellsThem()
    {
        static string Refusal(Action read) => Assert.Throws<InvalidDataException>(read).Message;
        const string Tall = "%%MatrixMarket matrix coordinate pattern general\n553648128 1 1\n1 1\n";
        Assert.Contains("EdgeTableOptions.HasHeader", Refusal(() => EdgeList.Read(Text("alice bob"))));
        Assert.Contains("ReadOptions.TrustSizes", Refusal(() => MatrixMarket.Read<float>(Text(Tall))));
        Assert.Contains(
            "ReadOptions.MaxBytes is 9", Refusal(() => EdgeList.Read(Text("1 2"), options: new() { MaxBytes = 9 })));
        Assert.Throws<ArgumentOutOfRangeException>(() => new ReadOptions { MaxBytes = 0 });
    }

    [Fact]
    public void AReversedFileIsLogged()
    {
        string path = Path.Combine(Path.GetTempPath(), $"{Guid.NewGuid()}.tsv");
        List<(NVMathLogLevel, string)> logged = [];
        NVMathLog.Handler = (level, category, _) => logged.Add((level, category));
        try
        {
            File.WriteAllText(path, "1\t2\t1\n");
            Assert.Equal([1], EdgeList.Read(path).Sources.ToArray());
            Assert.Contains((NVMathLogLevel.Warning, "EdgeList"), logged);
        }
        finally
        {
            NVMathLog.Handler = null;
            File.Delete(path);
        }
    }
}
