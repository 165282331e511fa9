	.text
	.balign	16
	.type	twice, @function
twice:
	slli	a1,a1,2
	add	a0,a0,a1
	lw	a5,0(a0)
	lw	a0,4(a0)
	slli	a5,a5,1
	add	a0,a5,a0
	ret
	.size	twice, .-twice
	.balign	16
	.type	mix, @function
mix:
	addi	sp,sp,-32
	sw	ra,28(sp)
	sw	s0,24(sp)
	sw	s1,20(sp)
	mv	s0,a2
	mv	s1,a1
	sw	a0,12(sp)
	jalr	a2
	mv	a5,a0
	lw	a0,12(sp)
	addi	a1,s1,2
	mv	s1,a5
	jalr	s0
	lw	ra,28(sp)
	lw	s0,24(sp)
	xor	a0,s1,a0
	lw	s1,20(sp)
	addi	sp,sp,32
	jr	ra
	.size	mix, .-mix
	.balign	16
	.globl	kernel
	.type	kernel, @function
kernel:
	addi	sp,sp,-32
	sw	s0,24(sp)
	addi	s0,a1,1999
	div	s0,s0,a1
	sw	ra,28(sp)
	sw	s1,20(sp)
	li	a5,2000
	sw	a2,12(sp)
	mul	a1,s0,a0
	add	s0,s0,a1
	ble	s0,a5,.L6
	li	s0,2000
.L6:
	bge	a1,s0,.L5
	lw	a4,12(sp)
	li	a5,4096
	add	a5,a1,a5
	slli	a5,a5,2
	add	s1,a4,a5
.L8:
	lw	a0,12(sp)
	lui	a5,%hi(twice)
	addi	a2,a5,%lo(twice)
	sw	a1,8(sp)
	call	mix
	lw	a1,8(sp)
	sw	a0,0(s1)
	addi	s1,s1,4
	addi	a1,a1,1
	bne	s0,a1,.L8
.L5:
	lw	ra,28(sp)
	lw	s0,24(sp)
	lw	s1,20(sp)
	addi	sp,sp,32
	jr	ra
	.size	kernel, .-kernel
