using System.Text;

namespace NVMathNet.Tests;

public sealed class FileTests : IDisposable
{
    private readonly DirectoryInfo _folder = Directory.CreateTempSubdirectory("größe");

    public void Dispose() => _folder.Delete(recursive: true);

    [Fact]
    public void NpzKeepsEachFormat()
    {
        using BsrMatrix<double> bsr = Support.Small();
        using CsrMatrix<double> csr = bsr.ToCsr();
        using CscMatrix<double> csc = csr.ToCsc();
        using CooMatrix<double> coo = csr.ToCoo();
        string path = Path.Combine(_folder.FullName, "a.npz");
        foreach (ISparseMatrix<double> a in new ISparseMatrix<double>[] { bsr, csr, csc, coo })
        {
            Npz.Write(path, a, compressed: a != csr);
            using FileStream stream = File.OpenRead(path);
            using ISparseMatrix<double> back = Npz.Read<double>(path), streamed = Npz.Read<double>(stream);
            Assert.IsType(a.GetType(), back);
            using CsrMatrix<double> entries = streamed.ToCsr();
            Assert.Equal(csr.Values.ToArray(), entries.Values.ToArray());
            Assert.Throws<ArgumentException>("stream", () => Npz.Write(stream, a));
        }
    }

    [Fact]
    public void EdgesAreNumberedInTheOrderOfTheirIds()
    {
        string path = Path.Combine(_folder.FullName, "edges.csv");
        File.WriteAllText(path, "source,target\r\n9000000000,5\r\n5,7\r\n5,7\r\n", Encoding.Unicode);
        var list = EdgeList.Read(path);
        Assert.Equal(3, list.Count);
        Assert.Equal([5, 7, 9_000_000_000], list.VertexIds.ToArray());
        using CsrMatrix<float> directed = list.ToCsr<float>(), both = list.ToCsr<float>(symmetric: true);
        Assert.Equal([1, 0], directed.ColIndices.ToArray());
        Assert.Equal([1, 2, 0, 0], both.ColIndices.ToArray());
        Assert.Throws<InvalidDataException>(() => EdgeList.Read(path, EdgeListFormat.MatrixMarket));
    }

    [Fact]
    public void ReadsReportProgressAndCanBeCancelled()
    {
        string path = Path.Combine(_folder.FullName, "a.mtx");
        using CsrMatrix<double> a = Support.Identity(200_000);
        MatrixMarket.Write(path, a);
        long length = new FileInfo(path).Length;
        List<ReadProgress> reports = [];
        MatrixMarket.Read<double>(path, new() { Progress = new Watcher(reports.Add) }).Dispose();
        Assert.Equal([new(0, length), new ReadProgress(length, length)], [reports[0], reports[^1]]);

        using var cancellation = new CancellationTokenSource();
        var cancelLater = new Watcher(progress => (progress.BytesRead > 0 ? cancellation : null)?.Cancel());
        OperationCanceledException stopped = Assert.Throws<OperationCanceledException>(
            () => MatrixMarket.Read<double>(path, new() { Progress = cancelLater }, cancellation.Token));
        Assert.Equal(cancellation.Token, stopped.CancellationToken);
        Assert.Throws<TimeoutException>(
            () => MatrixMarket.Read<double>(path, new() { Progress = new Watcher(_ => throw new TimeoutException()) }));
    }

    [Fact]
    public void AFailedWriteThrowsItsCauseAndKeepsTheOldFile()
    {
        string path = Path.Combine(_folder.FullName, "a.mtx");
        File.WriteAllText(path, "old");
        using BsrMatrix<double> a = Support.Small();
        Assert.Throws<ArgumentException>(
            "matrix", () => MatrixMarket.Write(path, a, new() { Symmetry = MatrixMarketSymmetry.Hermitian }));
        Assert.Equal("old", File.ReadAllText(path));
        using var small = new MemoryStream(new byte[10]);
        Assert.Throws<NotSupportedException>(() => MatrixMarket.Write(small, a));
    }

    private sealed class Watcher(Action<ReadProgress> report) : IProgress<ReadProgress>
    {
        public void Report(ReadProgress value) => report(value);
    }
}
