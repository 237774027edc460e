using NVMathNet.Interop;
using NVMathNet.Memory;

namespace NVMathNet.Tests;

public class BufferTests
{
    [Fact]
    public void AnyNumericTypeMakesTheRoundTrip()
    {
        static void Check<T>()
            where T : unmanaged, INumberBase<T>
        {
            static T[] Numbers(params int[] values) => [.. values.Select(T.CreateChecked)];
            using var stream = new CudaStream();
            using DeviceBuffer<T> all = DeviceBuffer.From<T>(Numbers(1, 2, 3, 4, 5));
            using DeviceBuffer<T> copy = DeviceBuffer<T>.AllocAsync(5, stream);
            all.CopyFrom(Numbers(9));
            all.Slice(2, 2).Clear(stream);
            copy.CopyFrom(all, stream);
            Assert.Equal(Numbers(9, 2, 0, 0, 5), copy.ToArray());
        }

        Check<byte>();
        Check<short>();
        Check<int>();
        Check<ulong>();
        Check<decimal>();
        Check<Half>();
        Check<Complex>();
    }

    [Fact]
    public void NewBuffersAreZeroInMemoryThatWasUsed()
    {
        using var stream = new CudaStream();
        using var cache = new CachingMemoryManager();
        for (int round = 0; round < 3; round++)
        {
            using DeviceBuffer<int> plain = new(3);
            using DeviceBuffer<int> cached = new(3, cache);
            using DeviceBuffer<int> ordered = DeviceBuffer<int>.AllocAsync(3, stream);
            using var pinned = new PinnedBuffer<int>(3);
            Assert.Equal([0, 0, 0], pinned.Span.ToArray());
            pinned.Span.Fill(-1);
            foreach (DeviceBuffer<int> buffer in new[] { plain, cached, ordered })
            {
                Assert.Equal([0, 0, 0], buffer.ToArray());
                pinned.CopyToDevice(buffer, stream);
            }
        }
    }

    [Fact]
    public void CopiesMustFit()
    {
        using var stream = new CudaStream();
        using DeviceBuffer<short> small = new(2), large = new(3);
        using var pinned = new PinnedBuffer<short>(3);
        Assert.Throws<ArgumentException>("source", () => small.CopyFrom(new short[3]));
        Assert.Throws<ArgumentException>("destination", () => small.CopyTo(new short[1]));
        Assert.Throws<ArgumentException>("other", () => small.CopyFrom(large, stream));
        Assert.Throws<ArgumentException>("other", () => large.CopyFrom(large.Slice(1, 2), stream));
        Assert.Throws<ArgumentException>("device", () => pinned.CopyToDevice(small, stream));
        Assert.Throws<ArgumentOutOfRangeException>("offset", () => small.Slice(2, 1));
        Assert.Throws<ArgumentOutOfRangeException>("length", () => small.Slice(1, 2));
        Assert.Equal(
            CudaError.MemoryAllocation, Assert.Throws<CudaException>(() => new DeviceBuffer<byte>(1L << 50)).ErrorCode);
    }

    [Fact]
    public async Task APlaceholderAndADisposedBufferKeepOnlyTheirSize()
    {
        var placeholder = new DeviceBuffer<double>(3, allocate: false);
        Assert.Equal(0, placeholder.PointerAsInt);
        Assert.Contains("allocate: false", Assert.Throws<InvalidOperationException>(placeholder.ToArray).Message);
        foreach (DeviceBuffer<double> buffer in new[] { placeholder, new(3) })
        {
            await buffer.DisposeAsync();
            Assert.Equal((3, 24u), (buffer.Length, buffer.SizeInBytes));
            Assert.Throws<ObjectDisposedException>(() => buffer.PointerAsInt);
            Assert.Throws<ObjectDisposedException>(buffer.ToArray);
        }
    }

    [Fact]
    public void PinnedMemoryMakesTheRoundTrip()
    {
        using CudaStream there = new(), back = new();
        using PinnedBuffer<int> source = new(1 << 20), target = new(1 << 20);
        using var device = new DeviceBuffer<int>(source.Length);
        source.Span.Fill(7);
        source.CopyToDevice(device, there);
        target.CopyFromDevice(device, back);
        Assert.False(target.Span.ContainsAnyExcept(7));
    }

    [Fact]
    public void TheCachingManagerRoundsAndReusesTheLastBlock()
    {
        using var memory = new CountingManager();
        var cache = new CachingMemoryManager(memory);
        nint first = cache.Allocate(1);
        nint second = cache.Allocate(512);
        using (new DeviceBuffer<byte>(513, cache))
        {
            Assert.Equal((2048, 0), (cache.InUseBytes, cache.CachedBytes));
        }

        cache.Free(first);
        cache.Free(second);
        Assert.Throws<ArgumentException>("pointer", () => cache.Free(second));
        Assert.Equal(second, cache.Allocate(100));

        memory.Room = 3000;
        nint large = cache.Allocate(2000);
        Assert.Equal((2560, 0, 2), (cache.InUseBytes, cache.CachedBytes, memory.Live));
        cache.Free(large);
        cache.Dispose();
        cache.Free(second);
        Assert.Equal(0, memory.Live);
        Assert.Throws<ObjectDisposedException>(() => new DeviceBuffer<byte>(1, cache));
    }

    [Fact]
    public void ReturnedMatricesUseTheDefaultManager()
    {
        using BsrMatrix<double> a = Support.Small();
        var memory = new CountingManager();
        CsrMatrix<double> converted = a.ToCsr();
        memory.Dispose();
        Assert.Equal(3, memory.Live);
        converted.Dispose();
        Assert.Equal(0, memory.Live);
    }
}
